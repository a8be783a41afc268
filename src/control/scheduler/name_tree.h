/* The C library's search tree, for records whose first member is their name as a `char *`. */
#pragma once

#include <listwatch/error.h>

typedef struct name_tree {
    void *root;
} name_tree;

void *name_tree_find(const name_tree *self, const char *name);

/* No record of that name may be there yet. */
lw_error *name_tree_add(name_tree *self, void *record);

/* Does nothing if the record was never added. */
void name_tree_remove(name_tree *self, const void *record);

/* Any record, or NULL. */
void *name_tree_any(const name_tree *self);
