/* Keys, and the callbacks that derive them from an object: for an index, or for a controller. */
#ifndef LISTWATCH_KEYS_H
#define LISTWATCH_KEYS_H

#include <listwatch/object.h>

LW_BEGIN_DECLS

/* "namespace/name", or "name" if the namespace is NULL or "". For lw_string_free(). */
LW_API lw_error *lw_key_new(char **out, const char *namespace_name, const char *name);

/* Collects a callback's answer. It is valid during the call only. */
typedef struct lw_keys lw_keys;

/* Adds any number of keys. It may be called again for the same object. */
typedef void lw_key_function(lw_keys *keys, const lw_object *object, void *argument);

/* Adds a copy of the key that lw_key_new() would make. A NULL `name` adds nothing. If memory runs
 * out, the library notices and asks again. */
LW_API void lw_keys_add(lw_keys *keys, const char *namespace_name, const char *name);

LW_END_DECLS

#endif
