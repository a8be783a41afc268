/* Label and field selectors. A parsed selector is immutable and lives in an arena. Zeroed, it
 * matches everything. */
#pragma once

#include "json/json.h"

typedef enum selector_operator {
    SELECTOR_IN,     /* also = and == */
    SELECTOR_NOT_IN, /* also != */
    SELECTOR_EXISTS,
    SELECTOR_DOES_NOT_EXIST,
    SELECTOR_GREATER_THAN,
    SELECTOR_LESS_THAN,
} selector_operator;

typedef struct requirement {
    const char *key;
    selector_operator operation;
    const char **values; /* sorted */
    size_t value_count;
    bool is_set; /* written with in or notin, even if it has one value */
} requirement;

typedef struct selector {
    requirement *requirements;
    size_t count;
} selector;

/* Errors are LW_ERROR_BAD_INPUT. NULL text is the empty selector. */
lw_error *selector_parse_labels(selector *out, arena *arena, const char *text);
lw_error *selector_parse_fields(selector *out, arena *arena, const char *text);

/* From a LabelSelector object: matchLabels and matchExpressions. An absent one gives the empty
 * selector, although some kinds take that to mean "nothing". */
lw_error *selector_from_json(selector *out, arena *arena, const json *label_selector);

/* Appends the form that selector_parse_labels() reads. Label selectors are sorted by key, and each
 * set by value, so it is the text that a Scale's status holds. */
void selector_write(buffer *out, const selector *self);

/* `value` is NULL if the key is absent. */
bool requirement_is_met(const requirement *self, const char *value);

/* Returns the value of `key` in `subject`, or NULL if it has none. */
typedef const char *selector_lookup(const void *subject, const char *key);

bool selector_matches(const selector *self, selector_lookup *lookup, const void *subject);

/* `labels` is an object of strings, or NULL. */
bool selector_matches_labels(const selector *self, const json *labels);

/* The one value that `key` must have, or NULL if the selector allows others. */
const char *selector_required_value(const selector *self, const char *key);
