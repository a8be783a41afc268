/* The cells of a table's row. Each function appends one. */
#pragma once

#include "json/json.h"

#define NAME_COLUMN                                                                                \
    { "Name", .format = "name" }
#define AGE_COLUMN                                                                                 \
    { "Age" }
#define CELL_NONE "<none>"

void cell_text(json *cells, const char *text);
/* `otherwise` if the text is empty. */
void cell_text_or(json *cells, const char *text, const char *otherwise);
void cell_printf(json *cells, const char *format, ...) LW_PRINTF(2, 3);
void cell_integer(json *cells, int64_t value);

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
