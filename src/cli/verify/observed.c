#include "observed.h"

#include "alloc.h"

void observed_free(observed *self) {
    ARRAY_EACH(observed_list, list, self->lists)
        alloc_free(list->items.items);
    ARRAY_EACH(observed_watch, watch, self->watches)
        alloc_free(watch->entries.items);
    alloc_free(self->servers.items);
    alloc_free(self->writes.items);
    alloc_free(self->gets.items);
    alloc_free(self->lists.items);
    alloc_free(self->watches.items);
    *self = (observed){0};
}

const observed_write *observed_write_numbered(const observed *self, int32_t number) {
    return number > 0 && (size_t)number <= self->writes.count ? &self->writes.items[number - 1]
                                                              : NULL;
}

bool content_equal(const content *a, const content *b) {
    return a->write == b->write && a->birth == b->birth && a->is_selected == b->is_selected &&
           memcmp(a->marks, b->marks, sizeof a->marks) == 0;
}

bool scope_includes(scope scope, const object_state *state) {
    return (scope.key == ANY_KEY || scope.key == state->key) &&
           (!scope.is_by_label || state->content.is_selected);
}

/* The room doubles whenever the count reaches a power of two. */
void *observed_make_room(void *items, size_t count, size_t item_size) {
    bool is_full = (count & (count - 1)) == 0;
    return is_full ? alloc_resize(items, (count ? 2 * count : 1) * item_size) : items;
}
