/* A schema as server-side apply reads it: each value is owned whole, or key by key, or item by
 * item. And the walks over objects that follow from that. */
#pragma once

#include "errors.h"
#include "fields/field_set.h"
#include "schema/schema.h"
#include "json/pairs.h"

typedef enum shape_kind {
    SHAPE_WHOLE,  /* a scalar, or anything atomic */
    SHAPE_OBJECT, /* a struct, a map, or a value of no stated type if it turns out an object */
    SHAPE_LIST,   /* a set, or a list with keys */
} shape_kind;

typedef struct shape {
    const schema *schema;
    shape_kind kind;
    uint16_t depth;
    bool is_declared; /* a struct's field, rather than a map's key or a list's item */
    bool is_open;     /* takes fields that the schema does not name */
} shape;

/* Most of an object does not change in a write, and plain equality is the quickest way to see
 * that. Asking at every level would make deep objects quadratic. */
enum {
    DEEPEST_SHORTCUT = 8
};

static inline json_type shape_container_type(shape shape) {
    return shape.kind == SHAPE_LIST ? JSON_ARRAY : JSON_OBJECT;
}

/* Whether anything in `value` is owned apart from it. */
static inline bool shape_has_parts(shape shape, const json *value) {
    return shape.kind != SHAPE_WHOLE && json_is(value, shape_container_type(shape)) &&
           json_count(value) > 0;
}

/* shape.c */

shape shape_of(const schema *schema);
shape shape_of_member(shape parent, json_key name);
/* Likewise, but if neither side has parts, which is usual, it does not consult the schema. */
shape shape_of_pair(shape parent, const json_pairs *pair);
shape shape_of_item(shape list);
/* Either of the two, by a step of a field set. */
shape shape_of_step(shape parent, const char *step);

/* The step to a list's item; NULL if the item lacks what would tell it from the others. */
const char *shape_item_step(arena *arena, shape list, const json *item);

/* An object from each item's step to the item, or to an array of the items that share the step.
 * NULL if an item has no step. Anything but a list has no items. */
json *shape_index_items(arena *arena, shape list, const json *items);

/* Appends compact JSON with the escapes that Go adds for HTML. */
void write_json_like_go(buffer *out, const json *value);

/* Appends a step as conflicts name it: .image, [name="web"] or [="finalizer"]. */
void write_step(buffer *out, arena *scratch, const char *step);

/* every_field.c. `value` itself and all its parts, folded. Sets `failed` if a list's item has no
 * step. */
field_set *shape_every_field(bool *failed, arena *arena, shape shape, const json *value);

/* compare.c */

typedef struct comparison {
    field_set *changed; /* added or modified */
    field_set *removed;
    bool failed; /* a list's item has no step */
} comparison;

comparison shape_compare(arena *arena, shape shape, const json *before, const json *after);

/* What a manager owns by applying `value`. */
field_set *shape_fields_of(arena *arena, shape shape, const json *value);

/* merge.c. Results link to parts of the operands, which are not edited. */

json *shape_merge(arena *arena, shape shape, json *live, json *configuration);

/* A container that loses all it holds becomes null. */
json *shape_remove(arena *arena, shape shape, json *value, field_set *unwanted);

/* check.c. What is wrong with `value` as a configuration, or NULL: a type, an unknown field, or a
 * list's keys. */
const char *shape_find_fault(arena *arena, shape shape, const json *value);
