#include "controller/heap.h"

#include "alloc.h"

bool heap_reserve(heap *self, size_t count) {
    if (count <= self->capacity)
        return true;
    heap_node **larger = alloc_resize(self->nodes, (count * 2 + 1) * sizeof *larger);
    if (!larger)
        return false;
    self->nodes = larger;
    self->capacity = count * 2;
    return true;
}

static bool comes_before(const heap_node *a, const heap_node *b) {
    return a->rank != b->rank ? a->rank < b->rank : a->arrival < b->arrival;
}

static void place_at(heap *self, heap_node *node, size_t place) {
    self->nodes[place] = node;
    node->place = place;
}

/* Moves a hole up or down until `node` belongs in it. */
static void settle(heap *self, heap_node *node, size_t hole) {
    for (; hole > 1 && comes_before(node, self->nodes[hole / 2]); hole /= 2)
        place_at(self, self->nodes[hole / 2], hole);
    for (size_t child; (child = hole * 2) <= self->count; hole = child) {
        if (child < self->count && comes_before(self->nodes[child + 1], self->nodes[child]))
            child++;
        if (!comes_before(self->nodes[child], node))
            break;
        place_at(self, self->nodes[child], hole);
    }
    place_at(self, node, hole);
}

void heap_put(heap *self, heap_node *node, int64_t rank) {
    if (!node->place) {
        node->place = ++self->count;
        node->arrival = self->arrivals++;
    }
    node->rank = rank;
    settle(self, node, node->place);
}

void heap_remove(heap *self, heap_node *node) {
    if (!node->place)
        return;
    heap_node *last = self->nodes[self->count--];
    if (last != node)
        settle(self, last, node->place);
    node->place = 0;
}

heap_node *heap_first(const heap *self) {
    return self->count > 0 ? self->nodes[1] : NULL;
}

void heap_free(heap *self) {
    alloc_free(self->nodes);
    *self = (heap){0};
}
