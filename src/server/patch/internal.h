/* What the files of patch/ share. */
#pragma once

#include "patch/patch.h"

/* Edits in place, at every depth, and returns `value`. */
json *patch_drop_null_members(json *value);

/* Strategic merge patch. */

#define PATCH_DIRECTIVE "$patch"

typedef struct strategic_merge {
    arena *arena;
    int repeats;  /* how many of the enclosing list items the patch has named before */
    size_t steps; /* members and items visited within such items */
} strategic_merge;

/* The reference answers most faults of a strategic merge patch with a 500 that has no reason. */
#define strategic_fault(...) error_with_code(HTTP_INTERNAL_ERROR, "", __VA_ARGS__)

/* A patch may name one list item many times, at a cost that is not linear. This bounds it. */
lw_error *strategic_spend(strategic_merge *self, size_t steps);

/* Edits in place. NULL if `value` itself holds a $patch, which has nothing to act on. */
json *strategic_drop_directives(json *value);

/* Each replaces its first operand by the result. */
lw_error *strategic_merge_object(strategic_merge *self, json **object, json *patch,
                                 const schema *schema);
lw_error *strategic_merge_list(strategic_merge *self, json **list, json *patch,
                               const schema_field *field);
lw_error *strategic_delete_from_list(strategic_merge *self, json **list, json *unwanted,
                                     const schema_field *field);
/* $setElementOrder. Either of *list and `patch` may be NULL. */
lw_error *strategic_merge_list_in_order(strategic_merge *self, json **list, json *patch,
                                        const json *order, const schema_field *field);
