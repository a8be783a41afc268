/* Text for people to read. Whatever is passed in is shown as text, control characters too. There is
 * colour only if standard output is a terminal and NO_COLOR is not set. */
#pragma once

#include "json/json.h"

/* The numbers are ANSI's. */
typedef enum style {
    STYLE_PLAIN = 0,
    STYLE_BOLD = 1,
    STYLE_FAINT = 2,
    STYLE_RED = 31,
    STYLE_GREEN = 32,
    STYLE_YELLOW = 33,
    STYLE_MAGENTA = 35,
    STYLE_CYAN = 36,
} style;

enum {
    EVENT_TYPE_WIDTH = sizeof "MODIFIED" - 1
};

/* For ADDED, MODIFIED and DELETED. */
style style_of_event(const char *type);

/* In columns. */
size_t terminal_width(const char *text);

void terminal_write(buffer *out, style style, const char *text);
void terminal_printf(buffer *out, style style, const char *format, ...) LW_PRINTF(3, 4);

/* The text, filled up to `width`, and the gap before the next column. */
void terminal_cell(buffer *out, style style, const char *text, size_t width);

/* Also drops the spaces that the line ends with. */
void terminal_end_line(buffer *out);

/* `rows` is an array of arrays, the first being the heading. A cell is a string, or an array of a
 * string and its style. A column that is empty below its heading is left out. */
void terminal_table(buffer *out, const json *rows);

typedef struct time_form {
    bool has_date;
    bool has_milliseconds;
} time_form;

/* Local time, such as 2006-01-02 15:04:05.000. */
const char *terminal_time(arena *arena, int64_t unix_us, time_form form);

/* 250µs, 12ms, 3.4s, 5m12s, 2h3m */
const char *terminal_duration(arena *arena, int64_t microseconds);
