#include "cache/internal.h"
#include "loop/task.h"

/* How many keys are below `key` or equal to it. */
static size_t rank_after(const record_tree *tree, const char *key) {
    return record_tree_rank(tree, key) + (record_tree_get(tree, key) != NULL);
}

/* Leaves out the keys that cannot have the filter's namespace or name. */
static void narrow(scan *self) {
    const record_tree *tree = self->snapshot->tree;
    const char *namespace = filter_namespace(self->filter);
    const char *name = selector_required_value(&self->filter->fields, FIELD_NAME);
    bool is_namespaced = self->snapshot->source->spec.is_namespaced;
    if (is_namespaced ? !namespace : !name)
        return;

    buffer key = {0};
    if (is_namespaced)
        buffer_printf(&key, "%s/", namespace);
    if (name)
        buffer_append_text(&key, name);
    self->next = record_tree_rank(tree, buffer_text(&key));
    if (name) {
        self->end = rank_after(tree, buffer_text(&key));
    } else {
        key.data[key.length - 1] = '/' + 1;
        self->end = record_tree_rank(tree, buffer_text(&key));
    }
    buffer_free(&key);
}

scan scan_begin(const snapshot *source, const filter *filter, const char *after) {
    scan self = {source, filter, .end = record_tree_count(source->tree)};
    narrow(&self);
    size_t passed = after ? rank_after(source->tree, after) : 0;
    if (passed > self.next)
        self.next = passed < self.end ? passed : self.end;
    return self;
}

/* Each record lies in a page of its own, so fetching several at once hides most of the wait. */
static void move_window(scan *self) {
    size_t count = scan_remaining(self) < SCAN_WINDOW ? scan_remaining(self) : SCAN_WINDOW;
    record_tree_slice(self->window, self->snapshot->tree, self->next, count);
    self->window_start = self->next;
    self->window_end = self->next + count;
    for (size_t i = 0; i < count; i++)
        record_prefetch(self->window[i]);
}

record *scan_next_within(scan *self, int64_t *patience) {
    int64_t cost = (int64_t)(1 + self->filter->labels.count + self->filter->fields.count);
    while (self->next<self->end && * patience> 0) {
        *patience -= cost;
        if (self->next >= self->window_end)
            move_window(self);
        record *candidate = self->window[self->next++ - self->window_start];
        if (filter_matches(self->filter, candidate))
            return candidate;
    }
    return NULL;
}

record *scan_next(scan *self) {
    int64_t patience = INT64_MAX;
    return scan_next_within(self, &patience);
}

record *scan_next_yielding(scan *self, int64_t *patience) {
    record *found = NULL;
    while (!(found = scan_next_within(self, patience)) && scan_remaining(self) > 0) {
        task_yield();
        *patience = SCAN_PATIENCE;
    }
    return found;
}

size_t scan_remaining(const scan *self) {
    return self->end - self->next;
}
