#include "cache/filter.h"

#include "cache/record_maker.h"

static const char *find_label(const void *subject, const char *key) {
    return record_label(subject, key);
}

typedef struct field_source {
    const record *record;
    arena *scratch;
} field_source;

static const char *find_field(const void *subject, const char *key) {
    const field_source *source = subject;
    const char *value = record_field(source->record, key);
    return value ? value : record_find_field(source->record, source->scratch, key);
}

bool filter_matches(const filter *self, const record *candidate) {
    if (!text_is_empty(self->namespace) &&
        !text_equal(self->namespace, record_namespace(candidate)))
        return false;
    arena scratch = {0};
    bool matches =
        selector_matches(&self->fields, find_field, &(field_source){candidate, &scratch}) &&
        selector_matches(&self->labels, find_label, candidate);
    if (scratch.size > 0)
        arena_free(&scratch);
    return matches;
}

const char *filter_namespace(const filter *self) {
    const char *namespace = text_is_empty(self->namespace)
                                ? selector_required_value(&self->fields, FIELD_NAMESPACE)
                                : self->namespace;
    return text_is_empty(namespace) ? NULL : namespace;
}
