/* A binary heap whose nodes live inside its members: lowest rank first, and equal ranks in order of
 * arrival. Zeroed, it is empty and ready. It takes no lock. */
#pragma once

#include "text.h"

/* Zeroed, it is in no heap. */
typedef struct heap_node {
    int64_t rank;
    uint64_t arrival;
    size_t place; /* from 1 */
} heap_node;

typedef struct heap {
    heap_node **nodes;
    size_t count;
    size_t capacity;
    uint64_t arrivals;
} heap;

/* Makes room for `count` nodes in all. False if memory ran out. */
bool heap_reserve(heap *self, size_t count);

/* Adds the node, for which there must be room, or moves it. */
void heap_put(heap *self, heap_node *node, int64_t rank);

/* Does nothing to a node that is in no heap. */
void heap_remove(heap *self, heap_node *node);

heap_node *heap_first(const heap *self);
void heap_free(heap *self);
