/* A set of fields, held as the FieldsV1 tree that managedFields stores, so that nothing is
 * converted on a write:
 *
 *   {"f:spec": {"f:ports": {"k:{\"port\":80}": {".": {}, "f:port": {}}}}}
 *
 * A key is one step: "f:" and a field's name, "k:" and a list item's keys, or "v:" and a list
 * item's value. A node is itself in the set if it is empty or has the key ".". NULL is the empty
 * set. Sets never change, and share their nodes.
 *
 * Most of a set is only carried from one text to another, so any node but the root may be folded.
 * Look into one only through the functions here, which unfold it. */
#pragma once

#include "json/fold.h"

#define FIELD_SET_SELF "."

enum {
    STEP_PREFIX_LENGTH = 2
};

typedef const json field_set;

static inline bool field_set_is_self(const json_member *member) {
    return member->tag == json_key_of(FIELD_SET_SELF).tag;
}

static inline field_set *field_set_open(field_set *node) {
    return json_is(node, JSON_FOLDED) ? json_unfold(node) : node;
}

/* Its children, and one more if it has the key ".". */
static inline size_t field_set_size(field_set *node) {
    return json_count(field_set_open(node));
}

static inline field_set *field_set_child(field_set *node, const char *step) {
    return json_get(field_set_open(node), step);
}

static inline bool field_set_has_self(field_set *node) {
    const json_member *first = json_member_at(field_set_open(node), 0);
    return node && (!first || field_set_is_self(first));
}

static inline bool field_set_has_children(field_set *node) {
    return field_set_size(node) > (field_set_has_self(node) ? 1U : 0U);
}

/* `child` is a json_member *: a step, and the node that it leads to. */
#define FIELD_SET_EACH_CHILD(child, node)                                                          \
    JSON_EACH_MEMBER(child, field_set_open(node))                                                  \
        if (!field_set_is_self(child))

/* Makes one node. It allocates nothing until it has a child. */
typedef struct field_set_builder {
    arena *arena;
    size_t most_children;
    size_t count;
    json_member *members;
} field_set_builder;

/* Steps are borrowed, and must come in rising order. A NULL child is left out. */
void field_set_add(field_set_builder *self, const char *step, field_set *child);
field_set *field_set_finish(field_set_builder *self, bool has_self);

/* The step to a field or a map's key. */
const char *field_set_step(arena *arena, const char *name);
/* The name in such a step; NULL if it leads to a list's item. */
const char *field_set_step_name(const char *step);

/* In these a path is field names joined by dots. */
field_set *field_set_of_path(arena *arena, const char *path);
bool field_set_has_path(arena *arena, field_set *set, const char *path);
/* Removes what lies below the path too. */
field_set *field_set_without_path(arena *arena, field_set *set, const char *path);

field_set *field_set_union(arena *arena, field_set *a, field_set *b);
field_set *field_set_union_all(arena *arena, field_set *const *sets, size_t count);

/* The cost of these two grows with `a` alone. */
field_set *field_set_intersection(arena *arena, field_set *a, field_set *b);
field_set *field_set_difference(arena *arena, field_set *a, field_set *b);
