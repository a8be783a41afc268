#include "cache/filter.h"

#include "cache/record_maker.h"

static const char *find_label(const void *subject, const char *key) {
    return record_label(subject, key);
}

static const char *find_field(const void *subject, const char *key) {
    return record_field(subject, key);
}

bool filter_matches(const filter *self, const record *candidate) {
    if (!text_is_empty(self->namespace) &&
        !text_equal(self->namespace, record_namespace(candidate)))
        return false;
    return selector_matches(&self->fields, find_field, candidate) &&
           selector_matches(&self->labels, find_label, candidate);
}

const char *filter_namespace(const filter *self) {
    const char *namespace = text_is_empty(self->namespace)
                                ? selector_required_value(&self->fields, FIELD_NAMESPACE)
                                : self->namespace;
    return text_is_empty(namespace) ? NULL : namespace;
}
