#include "store_print.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    KIBIBYTE = 1024,
    SECONDS_LENGTH = sizeof "2006-01-02T15:04:05" - 1,
    NAME_WIDTH = 26,
};

const char *store_size_text(arena *arena, int64_t byte_count) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (byte_count < KIBIBYTE)
        return arena_printf(arena, "%" PRId64 " B", byte_count);
    double amount = (double)byte_count / KIBIBYTE;
    size_t unit = 0;
    for (; amount >= KIBIBYTE && unit + 1 < COUNT_OF(units); unit++)
        amount /= KIBIBYTE;
    return arena_printf(arena, "%.1f %s", amount, units[unit]);
}

static void print_line(buffer *line) {
    puts(buffer_text(line));
    buffer_free(line);
}

void store_print_json(const json *value, bool is_indented) {
    buffer text = {0};
    if (is_indented)
        json_write_indented(&text, value);
    else
        json_write(&text, value);
    if (text.data[text.length - 1] == '\n')
        text.length--;
    print_line(&text);
}

void store_print_status(arena *arena, const json *status) {
    printf("Revision:    %" PRId64 "\n", json_integer_at(status, "revision", 0));
    int64_t compacted = json_integer_at(status, "compactedRevision", 0);
    if (compacted > 0)
        printf("Compacted:   to %" PRId64 "\n", compacted);
    else
        puts("Compacted:   never");
    printf("Keys:        %" PRId64 "\n", json_integer_at(status, "keys", 0));
    if (json_has(status, "etcd")) {
        buffer line = {0};
        buffer_append_printable(&line, arena_printf(arena, "etcd:        %s at %s",
                                                    json_text_at(status, "etcd.version"),
                                                    json_text_at(status, "etcd.url")));
        print_line(&line);
    } else {
        printf("Live data:   %s\n",
               store_size_text(arena, json_integer_at(status, "liveBytes", 0)));
        printf("History:     %s\n",
               store_size_text(arena, json_integer_at(status, "historyBytes", 0)));
    }
    printf("File:        %s\n", store_size_text(arena, json_integer_at(status, "fileBytes", 0)));

    int64_t commits = json_integer_at(status, "commits", 0);
    if (commits > 0)
        printf("Since start: %" PRId64 " writes in %" PRId64 " commits, %" PRId64 " µs a commit\n",
               json_integer_at(status, "writes", 0), commits,
               json_integer_at(status, "commitMicroseconds", 0) / commits);
}

void store_print_key(const json *entry) {
    buffer line = {0};
    buffer_append_printable(&line, json_text_at(entry, "key"));
    print_line(&line);
}

void store_print_wide_heading(void) {
    printf("%16s %8s  %-20s  %-*s %-*s %s\n", "REVISION", "BYTES", "CHANGED", NAME_WIDTH, "USER",
           NAME_WIDTH, "MANAGER", "KEY");
}

static void append_name(buffer *line, const char *name) {
    size_t end = line->length + NAME_WIDTH;
    buffer_append_printable(line, text_is_empty(name) ? "<none>" : name);
    do {
        buffer_append_char(line, ' ');
    } while (line->length <= end);
}

void store_print_wide_key(const json *entry) {
    buffer line = {0};
    buffer_printf(&line, "%16" PRId64 " %8" PRId64 "  ", json_integer_at(entry, "revision", 0),
                  json_integer_at(entry, "bytes", 0));
    char time[SECONDS_LENGTH + 1];
    snprintf(time, sizeof time, "%.*s", SECONDS_LENGTH, json_text_at(entry, "time"));
    buffer_append_printable(&line, time);
    buffer_append_text(&line, *time ? "Z  " : "<unknown>             ");
    append_name(&line, json_text_at(entry, "user"));
    append_name(&line, json_text_at(entry, "manager"));
    buffer_append_printable(&line, json_text_at(entry, "key"));
    print_line(&line);
}

/* Line breaks stay; other control characters, and bytes that are not UTF-8, do not. */
static void print_safely(arena *arena, bytes text) {
    buffer out = {0};
    size_t start = 0;
    for (size_t i = 0; i <= text.length; i++) {
        if (i < text.length && text.data[i] != '\n' && text.data[i] != '\0')
            continue;
        const json *run = json_new_text_from_bytes(arena, (bytes){text.data + start, i - start});
        buffer_append_printable(&out, json_text(run));
        if (i < text.length)
            buffer_append_text(&out, text.data[i] == '\n' ? "\n" : "\\x00");
        start = i + 1;
    }
    if (out.length > 0 && out.data[out.length - 1] == '\n')
        out.length--;
    print_line(&out);
}

void store_print_value(arena *arena, bytes value) {
    if (!isatty(STDOUT_FILENO)) {
        fwrite(value.data, 1, value.length, stdout);
        return;
    }
    json *parsed = NULL;
    lw_error *err = json_parse(&parsed, arena, value);
    buffer indented = {0};
    if (!err)
        json_write_indented(&indented, parsed);
    print_safely(arena, err ? value : buffer_bytes(&indented));
    buffer_free(&indented);
    lw_error_free(err);
}
