/* A match may run under a collection's lock, on the thread that commits every write. So its cost
 * follows the size of the record, and not that of the selector, which a client chooses.
 *
 * A prepared selector has one requirement for each key and operator. Those that need their key come
 * first, and a record with few labels soon fails one. The rest can only object to labels that the
 * record has, so when they are many, they are looked up by those. */
#include "cache/filter.h"

#include "cache/record_maker.h"

#include <stdlib.h>

static bool needs_key(const requirement *self) {
    return self->operation != SELECTOR_NOT_IN && self->operation != SELECTOR_DOES_NOT_EXIST;
}

static int compare_requirements(const void *left, const void *right) {
    const requirement *a = left;
    const requirement *b = right;
    int order = needs_key(b) - needs_key(a);
    if (order == 0)
        order = strcmp(a->key, b->key);
    return order != 0 ? order : (int)a->operation - (int)b->operation;
}

static requirement unite_values(const requirement *run, size_t count, arena *arena) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += run[i].value_count;
    requirement all = {run->key, run->operation, arena_zeroed(arena, total, sizeof *all.values)};
    for (size_t i = 0; i < count; i++) {
        memcpy(all.values + all.value_count, run[i].values,
               run[i].value_count * sizeof *all.values);
        all.value_count += run[i].value_count;
    }
    qsort(all.values, total, sizeof *all.values, text_compare_items);
    return all;
}

static void keep_common_values(requirement *self, const requirement *other) {
    size_t kept = 0;
    for (size_t i = 0; i < self->value_count; i++) {
        bool is_repeat = kept > 0 && text_equal(self->values[i], self->values[kept - 1]);
        if (!is_repeat && requirement_is_met(other, self->values[i]))
            self->values[kept++] = self->values[i];
    }
    self->value_count = kept;
}

/* One requirement that asks what all these do. They have the same key and operator. */
static requirement merge(const requirement *run, size_t count, arena *arena) {
    if (run->operation == SELECTOR_NOT_IN)
        return unite_values(run, count, arena);
    requirement strictest = run[0];
    for (size_t i = 1; i < count; i++) {
        if (run->operation == SELECTOR_IN)
            keep_common_values(&strictest, &run[i]);
        else if (run[i].value_count > 0 && requirement_is_met(&strictest, run[i].values[0]))
            strictest = run[i]; /* a bound that lies beyond the other */
    }
    return strictest;
}

static void prepare(selector *self, arena *arena) {
    if (self->count < 2)
        return;
    requirement *terms = self->requirements;
    qsort(terms, self->count, sizeof *terms, compare_requirements);
    size_t kept = 0;
    for (size_t start = 0, end = 0; start < self->count; start = end) {
        while (end < self->count && compare_requirements(&terms[start], &terms[end]) == 0)
            end++;
        terms[kept++] = merge(&terms[start], end - start, arena);
    }
    self->count = kept;
}

void filter_prepare(filter *self, arena *arena) {
    prepare(&self->labels, arena);
    prepare(&self->fields, arena);
}

static const requirement *find_term(selector among, const char *key, selector_operator operation) {
    return bsearch(&(requirement){key, operation}, among.requirements, among.count,
                   sizeof *among.requirements, compare_requirements);
}

static bool has_refused_label(const record *candidate, selector refusals) {
    for (size_t i = 0; i < record_label_count(candidate); i++) {
        const char *key = record_label_key(candidate, i);
        const requirement *values = find_term(refusals, key, SELECTOR_NOT_IN);
        if (find_term(refusals, key, SELECTOR_DOES_NOT_EXIST) ||
            (values && !requirement_is_met(values, record_label(candidate, key))))
            return true;
    }
    return false;
}

static bool matches_labels(selector rest, const record *candidate) {
    for (; rest.count > 0; rest.requirements++, rest.count--) {
        const requirement *term = rest.requirements;
        if (!needs_key(term) && rest.count > record_label_count(candidate))
            return !has_refused_label(candidate, rest);
        if (!requirement_is_met(term, record_label(candidate, term->key)))
            return false;
    }
    return true;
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

static bool matches_fields(const selector *fields, const record *candidate) {
    arena scratch = {0};
    bool matches = selector_matches(fields, find_field, &(field_source){candidate, &scratch});
    arena_free(&scratch);
    return matches;
}

bool filter_matches(const filter *self, const record *candidate) {
    if (!text_is_empty(self->namespace) &&
        !text_equal(self->namespace, record_namespace(candidate)))
        return false;
    return (self->fields.count == 0 || matches_fields(&self->fields, candidate)) &&
           (self->labels.count == 0 || matches_labels(self->labels, candidate));
}

const char *filter_namespace(const filter *self) {
    const char *namespace = text_is_empty(self->namespace)
                                ? selector_required_value(&self->fields, FIELD_NAMESPACE)
                                : self->namespace;
    return text_is_empty(namespace) ? NULL : namespace;
}
