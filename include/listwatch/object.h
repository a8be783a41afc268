/* An object is an immutable JSON value: a whole Pod, a patch, or any part of one.
 *
 * Objects are reference-counted, and any thread may read them. What a getter returns is borrowed,
 * and valid as long as the object it came from. A part is an object in its own right; a reference
 * to it keeps the whole alive.
 *
 * NULL means "absent", and every getter accepts it, so lookups chain without checks.
 *
 * A `pointer` is a JSON Pointer (RFC 6901) such as "/spec/containers/0/name". "" is the object
 * itself, and within a key "~1" stands for '/' and "~0" for '~'.
 *
 * Strings are UTF-8. U+0000 is held as the bytes C0 80, so that no string is cut short. */
#ifndef LISTWATCH_OBJECT_H
#define LISTWATCH_OBJECT_H

#include <listwatch/error.h>
#include <stddef.h>
#include <stdint.h>

LW_BEGIN_DECLS

typedef struct lw_object lw_object;

typedef enum lw_type {
    LW_TYPE_ABSENT,
    LW_TYPE_NULL,
    LW_TYPE_BOOLEAN,
    LW_TYPE_INTEGER,
    LW_TYPE_REAL,
    LW_TYPE_STRING,
    LW_TYPE_ARRAY,
    LW_TYPE_MAP,
} lw_type;

/* Returns `object`, now owned by the caller too. Never fails. */
LW_API lw_object *lw_object_ref(const lw_object *object);
LW_API void lw_object_unref(lw_object *object);

/* Reading. `otherwise` is the answer when the value is absent or of another type. */

LW_API lw_type lw_object_type(const lw_object *object);
LW_API const lw_object *lw_object_get(const lw_object *object, const char *pointer);

/* Present and not null. */
LW_API bool lw_object_has(const lw_object *object, const char *pointer);

LW_API const char *lw_object_string(const lw_object *object, const char *pointer,
                                    const char *otherwise);
LW_API int64_t lw_object_integer(const lw_object *object, const char *pointer, int64_t otherwise);
/* Reads integers too. */
LW_API double lw_object_real(const lw_object *object, const char *pointer, double otherwise);
LW_API bool lw_object_boolean(const lw_object *object, const char *pointer, bool otherwise);

/* A map's member by its plain key, such as "app.kubernetes.io/name". */
LW_API const lw_object *lw_object_member(const lw_object *map, const char *key);

/* The items of an array or the members of a map, the latter in the order of their keys. Anything
 * else has none. Past the end there is NULL. */
LW_API size_t lw_object_count(const lw_object *container);
LW_API const lw_object *lw_object_item(const lw_object *container, size_t index);
LW_API const char *lw_object_item_key(const lw_object *map, size_t index);

/* From the metadata. Each is "" when absent. */
LW_API const char *lw_object_name(const lw_object *object);
LW_API const char *lw_object_namespace(const lw_object *object);
LW_API const char *lw_object_uid(const lw_object *object);
LW_API const char *lw_object_resource_version(const lw_object *object);

/* Deep. 1 equals 1.0, and NULL equals only NULL. */
LW_API bool lw_object_equal(const lw_object *a, const lw_object *b);

/* Building and editing. A `format` is JSON in which keys may be bare, strings may be in single
 * quotes, and these stand for arguments:
 *
 *     %s  const char *, also as a key     %d  int        %f  double
 *     %o  const lw_object *               %I  int64_t    %b  bool
 *     %t  int64_t milliseconds since 1970, written to the second; %T for a MicroTime
 *
 * An argument becomes one value and can never change the shape: text stays text. A NULL argument
 * leaves its member or item out. An edit makes a new object and leaves the old one as it is;
 * draft.h is for many in a row. */

LW_API lw_error *lw_object_build(lw_object **out, const char *format, ...);

/* Puts a value at `pointer`, and makes what is missing above it. A last step of "-" appends to an
 * array. */
LW_API lw_error *lw_object_set(lw_object **out, const lw_object *object, const char *pointer,
                               const char *format, ...);

/* Removing what is not there is no error. */
LW_API lw_error *lw_object_remove(lw_object **out, const lw_object *object, const char *pointer);

/* Many edits in one, as a JSON Merge Patch (RFC 7386): maps merge, null removes a member, and
 * anything else replaces. */
LW_API lw_error *lw_object_merge(lw_object **out, const lw_object *object, const char *format, ...);

/* Text. What is written is a C string for lw_string_free(). */

LW_API lw_error *lw_object_from_json(lw_object **out, const char *text, size_t length);
/* On one line, with control characters escaped. */
LW_API lw_error *lw_object_to_json(char **out, const lw_object *object);

/* Reads the first document as kubectl does, so that an unquoted `no` is false. */
LW_API lw_error *lw_object_from_yaml(lw_object **out, const char *text, size_t length);
/* An array of all the documents that are not empty. */
LW_API lw_error *lw_object_from_yaml_documents(lw_object **out, const char *text, size_t length);
LW_API lw_error *lw_object_to_yaml(char **out, const lw_object *object);

LW_API void lw_string_free(char *string);

LW_END_DECLS

#endif
