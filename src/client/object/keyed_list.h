/* Lists whose items are told apart by one string: finalizers, owner references and conditions. */
#pragma once

#include <listwatch/object.h>

typedef struct keyed_list {
    const char *pointer; /* to the list, from the object */
    const char *key;     /* to the string, from an item */
} keyed_list;

/* The first item that has `key`. An empty key finds nothing. */
const lw_object *keyed_list_find(const lw_object *object, keyed_list list, const char *key);

/* If these change nothing, `*out` is another reference to `object`. */

/* Replaces the item that has the same key, or appends. */
lw_error *keyed_list_put(lw_object **out, const lw_object *object, keyed_list list,
                         const lw_object *item);

/* Removes every item that has `key`. An emptied list stays, so that it can serve in a patch. */
lw_error *keyed_list_remove(lw_object **out, const lw_object *object, keyed_list list,
                            const char *key);
