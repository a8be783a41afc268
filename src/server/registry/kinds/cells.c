#include "registry/kinds/cells.h"

#include "clock.h"
#include "selector.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    YEAR = 365 * DAY,
};

void cell_text(json *cells, const char *text) {
    json_append(cells, json_new_text(cells->arena, text));
}

void cell_text_or(json *cells, const char *text, const char *otherwise) {
    cell_text(cells, text_is_empty(text) ? otherwise : text);
}

void cell_printf(json *cells, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    cell_text(cells, arena_vprintf(cells->arena, format, arguments));
    va_end(arguments);
}

void cell_integer(json *cells, int64_t value) {
    json_append(cells, json_new_integer(cells->arena, value));
}

void cell_boolean(json *cells, bool value) {
    json_append(cells, json_new_boolean(cells->arena, value));
}

void cell_value_or(json *cells, const json *value, const char *otherwise) {
    json_append(cells,
                value ? json_clone(cells->arena, value) : json_new_text(cells->arena, otherwise));
}

void cell_length(json *cells, const json *collection) {
    cell_integer(cells, (int64_t)json_count(collection));
}

void cell_name(json *cells, const json *object) {
    cell_text(cells, json_text_at(object, "metadata.name"));
}

void cell_age(json *cells, const json *object) {
    cell_text(cells, age_text(cells->arena, json_text_at(object, "metadata.creationTimestamp")));
}

/* Frees `text`. */
static void cell_buffer(json *cells, buffer *text, const char *otherwise) {
    cell_text_or(cells, buffer_text(text), otherwise);
    buffer_free(text);
}

void cell_joined(json *cells, const json *array, const char *path, const char *otherwise) {
    buffer text = {0};
    JSON_EACH_ITEM(item, array)
        buffer_printf(&text, "%s%s", item_index > 0 ? "," : "", json_text_at(item, path));
    cell_buffer(cells, &text, otherwise);
}

void cell_labels(json *cells, const json *labels) {
    buffer text = {0};
    JSON_EACH_MEMBER(label, labels)
        buffer_printf(&text, "%s%s=%s", text.length > 0 ? "," : "", label->key,
                      json_text(label->value));
    cell_buffer(cells, &text, CELL_NONE);
}

void cell_label_selector(json *cells, const json *label_selector) {
    buffer text = {0};
    selector parsed = {0};
    lw_error *err = selector_from_json(&parsed, cells->arena, label_selector);
    if (!err)
        selector_write(&text, &parsed);
    cell_buffer(cells, &text, err ? "<error>" : CELL_NONE);
    lw_error_free(err);
}

/* A span shorter than `below` is shown in `unit`, and the rest in `small_unit` if there is one. */
typedef struct duration_style {
    int64_t below;
    int64_t unit;
    int64_t small_unit;
    const char *letters;
} duration_style;

const char *duration_text(arena *arena, int64_t seconds) {
    static const duration_style styles[] = {
        {INT64_C(2) * MINUTE, 1, 0, "s"},    {INT64_C(10) * MINUTE, MINUTE, 1, "ms"},
        {INT64_C(3) * HOUR, MINUTE, 0, "m"}, {INT64_C(8) * HOUR, HOUR, MINUTE, "hm"},
        {INT64_C(2) * DAY, HOUR, 0, "h"},    {INT64_C(8) * DAY, DAY, HOUR, "dh"},
        {INT64_C(2) * YEAR, DAY, 0, "d"},    {INT64_C(8) * YEAR, YEAR, DAY, "yd"},
        {INT64_MAX, YEAR, 0, "y"},
    };
    if (seconds < 0) /* clocks differ a little */
        return seconds < -1 ? "<invalid>" : "0s";
    const duration_style *style = styles;
    while (seconds >= style->below && style->below != INT64_MAX)
        style++;

    int64_t whole = seconds / style->unit;
    int64_t rest = style->small_unit ? seconds % style->unit / style->small_unit : 0;
    if (rest == 0)
        return arena_printf(arena, "%" PRId64 "%c", whole, style->letters[0]);
    return arena_printf(arena, "%" PRId64 "%c%" PRId64 "%c", whole, style->letters[0], rest,
                        style->letters[1]);
}

const char *age_text(arena *arena, const char *time) {
    int64_t unix_us = 0;
    if (!timestamp_parse(time, &unix_us))
        return "<unknown>";
    return duration_text(arena, (clock_unix_us() - unix_us) / MICROSECONDS_PER_SECOND);
}

void append_printf(json *texts, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_append(texts, json_new_text(texts->arena, arena_vprintf(texts->arena, format, arguments)));
    va_end(arguments);
}

json *sorted_once(const json *texts) {
    json *set = json_new_object(texts->arena);
    JSON_EACH_ITEM(text, texts)
        json_append_member(set, json_text(text), text);
    json_sort_members(set);
    json *sorted = json_new_array(texts->arena);
    JSON_EACH_MEMBER(member, set)
        json_append(sorted, member->value);
    return sorted;
}

const char *joined_text(const json *texts, const char *separator) {
    return abridged_text(texts, separator, SIZE_MAX, 0);
}

const char *abridged_text(const json *texts, const char *separator, size_t most, size_t total) {
    buffer text = {0};
    for (size_t i = 0; i < json_count(texts) && i < most; i++)
        buffer_printf(&text, "%s%s", i > 0 ? separator : "", json_text(json_item(texts, i)));
    if (total > most)
        buffer_printf(&text, " + %zu more...", total - most);
    const char *result = arena_string(texts->arena, buffer_text(&text));
    buffer_free(&text);
    return result;
}

const char *lower_case(arena *arena, const char *text) {
    return text_lower(arena_string(arena, text));
}

const char *trimmed(arena *arena, const char *text) {
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return arena_copy(arena, text, length);
}

json *item_of_type(const json *list, const char *type) {
    JSON_EACH_ITEM(item, list) {
        if (text_equal(json_text_at(item, "type"), type))
            return item;
    }
    return NULL;
}
