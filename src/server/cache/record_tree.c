/* A weight-balanced tree: the counts that give a record's rank also keep the balance. A change
 * copies the shared nodes on its path, and edits in place those that nobody else can reach. */
#include "cache/record_tree.h"

#include "alloc.h"

#include <stdatomic.h>

enum {
    LEFT,
    RIGHT
};

/* The one pair of integers for which a single or double rotation always restores the balance. */
enum {
    MOST_IMBALANCE = 3,
    DOUBLE_ROTATION_RATIO = 2,
};

struct record_tree {
    atomic_uint references;
    uint32_t count;
    record *record;
    const char *key; /* the record's: a search need not wait for its header */
    record_tree *children[2];
};

record_tree *record_tree_ref(record_tree *self) {
    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void record_tree_unref(record_tree *self) {
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    record_tree_unref(self->children[LEFT]);
    record_tree_unref(self->children[RIGHT]);
    record_unref(self->record);
    alloc_free(self);
}

size_t record_tree_count(const record_tree *self) {
    return self ? self->count : 0;
}

static const record_tree *find_node(const record_tree *self, const char *key) {
    while (self) {
        int order = strcmp(key, self->key);
        if (order == 0)
            return self;
        self = self->children[order > 0];
    }
    return NULL;
}

record *record_tree_get(const record_tree *self, const char *key) {
    const record_tree *node = find_node(self, key);
    return node ? node->record : NULL;
}

void record_tree_visit_difference(const record_tree *self, const record_tree *other,
                                  record_visitor *visit, void *context) {
    const record_tree *twin = self ? find_node(other, self->key) : NULL;
    if (twin == self)
        return;
    record_tree_visit_difference(self->children[LEFT], other, visit, context);
    if (!twin || twin->record != self->record)
        visit(self->record, context);
    record_tree_visit_difference(self->children[RIGHT], other, visit, context);
}

void record_tree_slice(record **out, const record_tree *self, size_t rank, size_t count) {
    for (; count > 0; self = self->children[RIGHT]) {
        __builtin_prefetch(self->children[RIGHT]);
        size_t below = record_tree_count(self->children[LEFT]);
        if (rank > below) {
            rank -= below + 1;
            continue;
        }
        size_t from_left = below - rank < count ? below - rank : count;
        record_tree_slice(out, self->children[LEFT], rank, from_left);
        if (from_left == count)
            return;
        out[from_left] = self->record;
        out += from_left + 1;
        count -= from_left + 1;
        rank = 0;
    }
}

size_t record_tree_rank(const record_tree *self, const char *key) {
    size_t rank = 0;
    while (self) {
        bool is_above = strcmp(key, self->key) > 0;
        if (is_above)
            rank += record_tree_count(self->children[LEFT]) + 1;
        self = self->children[is_above];
    }
    return rank;
}

static size_t weight(const record_tree *self) {
    return record_tree_count(self) + 1;
}

static void recount(record_tree *self) {
    self->count = (uint32_t)(weight(self->children[LEFT]) + weight(self->children[RIGHT]) - 1);
}

static void set_record(record_tree *self, record *content) {
    self->record = content;
    self->key = record_key(content);
}

static record_tree *new_node(record *content, record_tree *left, record_tree *right) {
    record_tree *self = alloc_bytes(sizeof *self);
    *self = (record_tree){.references = 1, .children = {left, right}};
    set_record(self, content);
    recount(self);
    return self;
}

record_tree *record_tree_of(record *const *records, size_t count) {
    if (count == 0)
        return NULL;
    size_t middle = count / 2;
    record_tree *left = record_tree_of(records, middle);
    record_tree *right = record_tree_of(records + middle + 1, count - middle - 1);
    return new_node(records[middle], left, right);
}

/* Makes the node in `slot` one that may be edited. The slot itself must be such. */
static record_tree *own(record_tree **slot) {
    record_tree *node = *slot;
    if (atomic_load_explicit(&node->references, memory_order_acquire) == 1)
        return node;
    *slot = new_node(record_ref(node->record), record_tree_ref(node->children[LEFT]),
                     record_tree_ref(node->children[RIGHT]));
    record_tree_unref(node);
    return *slot;
}

/* The child on `side` takes the place of its parent, which is owned. */
static void rotate(record_tree **slot, int side) {
    record_tree *parent = *slot;
    record_tree *child = own(&parent->children[side]);
    parent->children[side] = child->children[!side];
    child->children[!side] = parent;
    recount(parent);
    recount(child);
    *slot = child;
}

static void rebalance(record_tree **slot) {
    record_tree *node = *slot;
    recount(node);
    int side = weight(node->children[RIGHT]) > weight(node->children[LEFT]) ? RIGHT : LEFT;
    if (!node->children[side] ||
        weight(node->children[side]) <= MOST_IMBALANCE * weight(node->children[!side]))
        return;
    const record_tree *heavy = own(&node->children[side]);
    const record_tree *inner = heavy->children[!side];
    if (inner && weight(inner) >= DOUBLE_ROTATION_RATIO * weight(heavy->children[side]))
        rotate(&node->children[side], !side);
    rotate(slot, side);
}

record *record_tree_put(record_tree **self, record *added) {
    if (!*self) {
        *self = new_node(added, NULL, NULL);
        return NULL;
    }
    record_tree *node = own(self);
    int order = strcmp(record_key(added), node->key);
    record *replaced = node->record;
    if (order == 0)
        set_record(node, added);
    else
        replaced = record_tree_put(&node->children[order > 0], added);
    if (!replaced)
        rebalance(self);
    return replaced;
}

/* For an owned node with at most one child. */
static record *unlink_node(record_tree **slot) {
    record_tree *node = *slot;
    record *content = node->record;
    *slot = node->children[LEFT] ? node->children[LEFT] : node->children[RIGHT];
    alloc_free(node);
    return content;
}

static record *remove_first(record_tree **slot) {
    record_tree *node = own(slot);
    if (!node->children[LEFT])
        return unlink_node(slot);
    record *first = remove_first(&node->children[LEFT]);
    rebalance(slot);
    return first;
}

record *record_tree_remove(record_tree **self, const char *key) {
    if (!*self)
        return NULL;
    record_tree *node = own(self);
    int order = strcmp(key, node->key);
    record *removed = node->record;
    if (order != 0)
        removed = record_tree_remove(&node->children[order > 0], key);
    else if (node->children[LEFT] && node->children[RIGHT])
        set_record(node, remove_first(&node->children[RIGHT]));
    else
        return unlink_node(self);
    rebalance(self);
    return removed;
}
