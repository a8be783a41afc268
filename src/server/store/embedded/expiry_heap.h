/* The keys that have a lifetime, soonest first. Zeroed, it is empty and ready. */
#pragma once

#include "store/embedded/key_tree.h"

typedef struct expiry_heap {
    key_node **nodes; /* none expires before its parent, and the children of i are 2i+1 and 2i+2 */
    size_t count;
    size_t capacity;
} expiry_heap;

/* Adds or moves the node, or with 0 takes it out. */
void expiry_heap_set(expiry_heap *self, key_node *node, int64_t expires_us);

/* INT64_MAX if it is empty. */
int64_t expiry_heap_soonest(const expiry_heap *self);

/* Finds up to `most` nodes that are due at `now_us`, and leaves them in the heap. */
size_t expiry_heap_find_due(key_node **out, size_t most, const expiry_heap *self, int64_t now_us);

void expiry_heap_free(expiry_heap *self);
