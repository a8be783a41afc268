#include "store/embedded/expiry_heap.h"

#include "alloc.h"

static void place(expiry_heap *self, key_node *node, size_t position) {
    self->nodes[position] = node;
    node->expiry_position = position;
}

/* Fills the hole at `position` with `node`, moving it up or down to where it belongs. */
static void settle(expiry_heap *self, key_node *node, size_t position) {
    while (position > 0 && self->nodes[(position - 1) / 2]->expires_us > node->expires_us) {
        place(self, self->nodes[(position - 1) / 2], position);
        position = (position - 1) / 2;
    }
    for (size_t child = (2 * position) + 1; child < self->count; child = (2 * position) + 1) {
        if (child + 1 < self->count &&
            self->nodes[child + 1]->expires_us < self->nodes[child]->expires_us)
            child++;
        if (self->nodes[child]->expires_us >= node->expires_us)
            break;
        place(self, self->nodes[child], position);
        position = child;
    }
    place(self, node, position);
}

void expiry_heap_set(expiry_heap *self, key_node *node, int64_t expires_us) {
    if (node->expires_us != 0) {
        key_node *last = self->nodes[--self->count];
        if (last != node)
            settle(self, last, node->expiry_position);
    }
    node->expires_us = expires_us;
    if (expires_us == 0)
        return;

    if (self->count == self->capacity) {
        self->capacity = (2 * self->capacity) + 1;
        self->nodes = alloc_resize(self->nodes, self->capacity * sizeof(key_node *));
    }
    self->count++;
    settle(self, node, self->count - 1);
}

int64_t expiry_heap_soonest(const expiry_heap *self) {
    return self->count > 0 ? self->nodes[0]->expires_us : INT64_MAX;
}

size_t expiry_heap_find_due(key_node **out, size_t most, const expiry_heap *self, int64_t now_us) {
    size_t found = 0;
    if (most > 0 && expiry_heap_soonest(self) <= now_us)
        out[found++] = self->nodes[0];
    for (size_t parent = 0; parent < found; parent++) {
        size_t left = (2 * out[parent]->expiry_position) + 1;
        for (size_t child = left; child <= left + 1 && child < self->count; child++) {
            if (found < most && self->nodes[child]->expires_us <= now_us)
                out[found++] = self->nodes[child];
        }
    }
    return found;
}

void expiry_heap_free(expiry_heap *self) {
    alloc_free(self->nodes);
    *self = (expiry_heap){0};
}
