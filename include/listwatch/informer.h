/* An informer keeps a copy of one resource in memory, and keeps it current: it lists, watches,
 * resumes after a break, and lists again when it must. handler.h tells you of the changes.
 *
 * An object never goes back to an older state, unless a consistent list shows that the server was
 * restored from a backup. That shows only while the server's version is behind the informer's. So
 * restore etcd with --bump-revision and --mark-compacted, or else restart its clients; listwatch's
 * own restore needs neither.
 *
 * An object's `key` is "namespace/name", or "name" if it has no namespace. */
#ifndef LISTWATCH_INFORMER_H
#define LISTWATCH_INFORMER_H

#include <listwatch/client.h>
#include <listwatch/keys.h>
#include <listwatch/object.h>

LW_BEGIN_DECLS

typedef struct lw_informer lw_informer;

/* The callbacks run on the informer's own thread, and must not release it. */
typedef struct lw_informer_options {
    size_t size;
    const char *namespace_name; /* by default, all */
    const char *label_selector;
    const char *field_selector;

    bool metadata_only;   /* objects are PartialObjectMetadata */
    bool uses_paged_list; /* by default, only if the server cannot stream its lists */

    /* Makes what is kept in place of each object. It must leave the name, namespace, uid and
     * resourceVersion alone. After an error the informer backs off and fetches the object again. */
    lw_error *(*transform)(lw_object **out, const lw_object *object, void *argument);

    /* Hears of each failure, which the informer then retries, and of a handler that holds it up for
     * long. `err` is borrowed. */
    void (*on_error)(const lw_error *err, void *argument);
    void *argument;
} lw_informer_options;

/* A transform that drops metadata.managedFields, which is often half of an object. */
LW_API lw_error *lw_transform_drop_managed_fields(lw_object **out, const lw_object *object,
                                                  void *argument);

/* Starts at once; indexes and handlers may be added at any time. `resource` is spelled as in
 * dynamic.h, and `ctx` governs only its discovery. */
LW_API lw_error *lw_informer_new(lw_informer **out, lw_context *ctx, lw_client *client,
                                 const char *resource, const lw_informer_options *options);

/* Handlers and controllers hold references too. Releasing the last one stops the informer, and
 * waits for a callback that is running. */
LW_API lw_informer *lw_informer_ref(lw_informer *informer);
LW_API void lw_informer_unref(lw_informer *informer);

/* Whether the first list is complete. */
LW_API bool lw_informer_has_synced(lw_informer *informer);

/* If `ctx` ends first, the error also names the informer's latest failure. */
LW_API lw_error *lw_informer_wait_for_sync(lw_context *ctx, lw_informer *informer);

/* False, and NULL, if there is no such object. The caller releases `*out`. */
LW_API bool lw_informer_get(lw_object **out, lw_informer *informer, const char *key);

/* Objects as they were at one moment, in the order of their keys. It shares them with the cache. */
typedef struct lw_snapshot lw_snapshot;

LW_API lw_error *lw_informer_list(lw_snapshot **out, lw_informer *informer);

/* The objects that an index files under `value`. */
LW_API lw_error *lw_informer_lookup(lw_snapshot **out, lw_informer *informer, const char *index,
                                    const char *value);

/* Items and keys are borrowed from the snapshot. Past the end there is NULL. */
LW_API size_t lw_snapshot_count(const lw_snapshot *snapshot);
LW_API const lw_object *lw_snapshot_item(const lw_snapshot *snapshot, size_t index);
LW_API const char *lw_snapshot_key(const lw_snapshot *snapshot, size_t index);
LW_API void lw_snapshot_free(lw_snapshot *snapshot);

/* Files each object under the values that `function` gives. It runs while the cache is locked, so
 * it must be quick and must call no informer. It and `argument` serve for as long as the informer.
 *
 * With a NULL `function`, `name` is a JSON Pointer, such as "/spec/nodeName", and the value is the
 * string there, or "". Adding the same index again does nothing, so sharers need not agree on who
 * does it. */
LW_API lw_error *lw_informer_add_index(lw_informer *informer, const char *name,
                                       lw_key_function *function, void *argument);

/* An index function that gives the uid of each owner. */
LW_API void lw_index_by_owner(lw_keys *keys, const lw_object *object, void *argument);

/* Lets the parts of a program share informers without knowing of each other. */
typedef struct lw_informer_factory lw_informer_factory;

/* `defaults` serves each lw_informer_factory_get() whose options are NULL. */
LW_API lw_error *lw_informer_factory_new(lw_informer_factory **out, lw_client *client,
                                         const lw_informer_options *defaults);

/* Like lw_informer_new(), but the same resource with equal options gives another reference to the
 * same informer. The factory keeps one of its own until it is freed. */
LW_API lw_error *lw_informer_factory_get(lw_informer **out, lw_context *ctx,
                                         lw_informer_factory *factory, const char *resource,
                                         const lw_informer_options *options);

LW_API void lw_informer_factory_free(lw_informer_factory *factory);

LW_END_DECLS

#endif
