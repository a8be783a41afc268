#include "terminal.h"

#include "clock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    GAP = 2,
    LONGEST_TIME = 64,
    SECONDS_PER_MINUTE = 60,
    MINUTES_PER_HOUR = 60,
};

static bool has_colour(void) {
    static enum {
        UNKNOWN,
        WELCOME,
        UNWELCOME
    } colour;
    if (colour == UNKNOWN)
        colour = isatty(STDOUT_FILENO) && text_is_empty(getenv("NO_COLOR")) &&
                         !text_equal(getenv("TERM"), "dumb")
                     ? WELCOME
                     : UNWELCOME;
    return colour == WELCOME;
}

style style_of_event(const char *type) {
    return text_equal(type, "ADDED")      ? STYLE_GREEN
           : text_equal(type, "MODIFIED") ? STYLE_YELLOW
           : text_equal(type, "DELETED")  ? STYLE_RED
                                          : STYLE_CYAN;
}

size_t terminal_width(const char *text) {
    buffer shown = {0};
    buffer_append_printable(&shown, text);
    size_t width = 0;
    for (size_t i = 0; i < shown.length; i++)
        width += ((unsigned char)shown.data[i] & 0xc0) != 0x80;
    buffer_free(&shown);
    return width;
}

void terminal_write(buffer *out, style style, const char *text) {
    bool is_styled = style != STYLE_PLAIN && !text_is_empty(text) && has_colour();
    if (is_styled)
        buffer_printf(out, "\x1b[%dm", (int)style);
    buffer_append_printable(out, text);
    if (is_styled)
        buffer_append_text(out, "\x1b[0m");
}

void terminal_printf(buffer *out, style style, const char *format, ...) {
    buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    terminal_write(out, style, buffer_text(&text));
    buffer_free(&text);
}

void terminal_cell(buffer *out, style style, const char *text, size_t width) {
    terminal_write(out, style, text);
    for (size_t used = terminal_width(text); used < width; used++)
        buffer_append_char(out, ' ');
    buffer_printf(out, "%*s", GAP, "");
}

void terminal_end_line(buffer *out) {
    while (out->length > 0 && out->data[out->length - 1] == ' ')
        out->length--;
    buffer_append_char(out, '\n');
}

static const char *cell_text(const json *cell) {
    return json_text(json_is(cell, JSON_ARRAY) ? json_item(cell, 0) : cell);
}

/* 0 if it is to be left out. */
static size_t column_width(const json *rows, size_t column) {
    size_t widest = 0;
    bool is_used = false;
    JSON_EACH_ITEM(row, rows) {
        size_t width = terminal_width(cell_text(json_item(row, column)));
        is_used = is_used || (row_index > 0 && width > 0);
        widest = width > widest ? width : widest;
    }
    return is_used ? widest : 0;
}

void terminal_table(buffer *out, const json *rows) {
    size_t count = json_count(json_item(rows, 0));
    size_t *widths = arena_zeroed(rows->arena, count, sizeof *widths);
    for (size_t column = 0; column < count; column++)
        widths[column] = column_width(rows, column);

    JSON_EACH_ITEM(row, rows) {
        for (size_t column = 0; column < count; column++) {
            const json *cell = json_item(row, column);
            style own = (style)json_integer_at(json_item(cell, 1), "", STYLE_PLAIN);
            if (widths[column] > 0)
                terminal_cell(out, row_index == 0 ? STYLE_BOLD : own, cell_text(cell),
                              widths[column]);
        }
        terminal_end_line(out);
    }
}

const char *terminal_time(arena *arena, int64_t unix_us, time_form form) {
    char text[LONGEST_TIME] = "";
    struct tm local;
    if (localtime_r(&(time_t){unix_us / MICROSECONDS_PER_SECOND}, &local))
        strftime(text, sizeof text, form.has_date ? "%F %T" : "%T", &local);
    if (!form.has_milliseconds)
        return arena_string(arena, text);
    return arena_printf(arena, "%s.%03" PRId64, text,
                        unix_us % MICROSECONDS_PER_SECOND / MICROSECONDS_PER_MILLISECOND);
}

const char *terminal_duration(arena *arena, int64_t microseconds) {
    int64_t seconds = microseconds / MICROSECONDS_PER_SECOND;
    int64_t minutes = seconds / SECONDS_PER_MINUTE;
    if (microseconds < MICROSECONDS_PER_MILLISECOND)
        return arena_printf(arena, "%" PRId64 "µs", microseconds);
    if (seconds == 0)
        return arena_printf(arena, "%" PRId64 "ms", microseconds / MICROSECONDS_PER_MILLISECOND);
    if (minutes == 0)
        return arena_printf(arena, "%.1fs", (double)microseconds / MICROSECONDS_PER_SECOND);
    if (minutes < MINUTES_PER_HOUR)
        return arena_printf(arena, "%" PRId64 "m%" PRId64 "s", minutes,
                            seconds % SECONDS_PER_MINUTE);
    return arena_printf(arena, "%" PRId64 "h%" PRId64 "m", minutes / MINUTES_PER_HOUR,
                        minutes % MINUTES_PER_HOUR);
}
