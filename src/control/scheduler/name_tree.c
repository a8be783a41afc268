#include "scheduler/name_tree.h"

#include "support.h"

#include <search.h>

/* A node of the tree begins with a pointer to its record. */
static void *record_of(void *node) {
    return node ? *(void **)node : NULL;
}

void *name_tree_find(const name_tree *self, const char *name) {
    return record_of(tfind(&name, &self->root, compare_names));
}

lw_error *name_tree_add(name_tree *self, void *record) {
    return tsearch(record, &self->root, compare_names) ? NULL : out_of_memory();
}

void name_tree_remove(name_tree *self, const void *record) {
    tdelete(record, &self->root, compare_names);
}

void *name_tree_any(const name_tree *self) {
    return record_of(self->root);
}
