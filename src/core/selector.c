/* Matching and writing selectors. selector_labels.c and selector_fields.c make them. */
#include "selector.h"

static bool has_value(const requirement *self, const char *value) {
    size_t low = 0;
    size_t high = self->value_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = strcmp(value, self->values[middle]);
        if (order == 0)
            return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static bool is_beyond_bound(const requirement *self, const char *value) {
    int64_t number = 0;
    int64_t bound = 0;
    if (!text_to_int64(value, &number) || !text_to_int64(self->values[0], &bound))
        return false;
    return self->operation == SELECTOR_GREATER_THAN ? number > bound : number < bound;
}

bool requirement_is_met(const requirement *self, const char *value) {
    switch (self->operation) {
    case SELECTOR_IN:
        return value && has_value(self, value);
    case SELECTOR_NOT_IN:
        return !value || !has_value(self, value);
    case SELECTOR_EXISTS:
        return value != NULL;
    case SELECTOR_DOES_NOT_EXIST:
        return value == NULL;
    case SELECTOR_GREATER_THAN:
    case SELECTOR_LESS_THAN:
        return value && is_beyond_bound(self, value);
    }
    return false;
}

bool selector_matches(const selector *self, selector_lookup *lookup, const void *subject) {
    for (size_t i = 0; i < self->count; i++) {
        const requirement *term = &self->requirements[i];
        if (!requirement_is_met(term, lookup(subject, term->key)))
            return false;
    }
    return true;
}

static const char *find_label(const void *labels, const char *key) {
    const json *value = json_get(labels, key);
    return value ? json_text(value) : NULL;
}

bool selector_matches_labels(const selector *self, const json *labels) {
    return selector_matches(self, find_label, labels);
}

const char *selector_required_value(const selector *self, const char *key) {
    for (size_t i = 0; i < self->count; i++) {
        const requirement *term = &self->requirements[i];
        if (term->operation == SELECTOR_IN && term->value_count == 1 && text_equal(term->key, key))
            return term->values[0];
    }
    return NULL;
}

static void write_requirement(buffer *out, const requirement *self) {
    static const char *const symbols[] = {
        [SELECTOR_IN] = "=",           [SELECTOR_NOT_IN] = "!=",
        [SELECTOR_EXISTS] = "",        [SELECTOR_DOES_NOT_EXIST] = "",
        [SELECTOR_GREATER_THAN] = ">", [SELECTOR_LESS_THAN] = "<",
    };
    bool is_set = self->is_set || self->value_count > 1;

    if (self->operation == SELECTOR_DOES_NOT_EXIST)
        buffer_append_char(out, '!');
    buffer_append_text(out, self->key);
    if (is_set)
        buffer_append_text(out, self->operation == SELECTOR_IN ? " in (" : " notin (");
    else
        buffer_append_text(out, symbols[self->operation]);
    for (size_t i = 0; i < self->value_count; i++) {
        if (i > 0)
            buffer_append_char(out, ',');
        buffer_append_text(out, self->values[i]);
    }
    if (is_set)
        buffer_append_char(out, ')');
}

void selector_write(buffer *out, const selector *self) {
    for (size_t i = 0; i < self->count; i++) {
        if (i > 0)
            buffer_append_char(out, ',');
        write_requirement(out, &self->requirements[i]);
    }
}
