/* The cells of a table's row. Each function appends one. */
#pragma once

#include "json/json.h"

#define NAME_COLUMN                                                                                \
    { "Name", .format = "name" }
#define AGE_COLUMN                                                                                 \
    { "Age" }
#define CELL_NONE "<none>"
#define CELL_UNKNOWN "<unknown>"
#define CELL_UNSET "<unset>"

void cell_text(json *cells, const char *text);
/* `otherwise` if the text is empty. */
void cell_text_or(json *cells, const char *text, const char *otherwise);
void cell_printf(json *cells, const char *format, ...) LW_PRINTF(2, 3);
void cell_integer(json *cells, int64_t value);
void cell_boolean(json *cells, bool value);
/* The value as it is; `otherwise` if it is absent. */
void cell_value_or(json *cells, const json *value, const char *otherwise);
/* The number of items or members. */
void cell_length(json *cells, const json *collection);

void cell_name(json *cells, const json *object);
void cell_age(json *cells, const json *object);

/* The string at `path` of each item of `array`, with commas between; `otherwise` if that is empty.
 */
void cell_joined(json *cells, const json *array, const char *path, const char *otherwise);

/* A map as a=b,c=d, or a LabelSelector in its text form; <none> if it is empty. */
void cell_labels(json *cells, const json *labels);
void cell_label_selector(json *cells, const json *label_selector);

/* As kubectl shows a span of time: 90s, 5m30s, 3h, 12d. */
const char *duration_text(arena *arena, int64_t seconds);

/* Since an RFC 3339 time; <unknown> if it is none. */
const char *age_text(arena *arena, const char *time);

/* Making the text of a cell. `texts` is an array of strings. */

void append_printf(json *texts, const char *format, ...) LW_PRINTF(2, 3);
json *sorted_once(const json *texts);
const char *joined_text(const json *texts, const char *separator);
/* The first `most`, and then "+ 2 more..." if `total` is greater. */
const char *abridged_text(const json *texts, const char *separator, size_t most, size_t total);

const char *lower_case(arena *arena, const char *text);
const char *trimmed(arena *arena, const char *text);

/* The first condition or address of that type, or NULL. */
json *item_of_type(const json *list, const char *type);
