/* The verbs, for any resource.
 *
 * A `resource` is "v1/pods" or "apps/v1/deployments", or is spelled as for kubectl: "pods", "po",
 * "Pod", "deploy.apps", "deployments.v1.apps". A `key` is "namespace/name", or "name" for what has
 * no namespace or is in the client's own.
 *
 * The caller releases `*out` with lw_object_unref(). Pass NULL if the result is of no interest. */
#ifndef LISTWATCH_DYNAMIC_H
#define LISTWATCH_DYNAMIC_H

#include <listwatch/client.h>
#include <listwatch/object.h>

LW_BEGIN_DECLS

/* What discovery says of a resource: group, version, name, kind, namespaced and verbs. */
LW_API lw_error *lw_discover(lw_object **out, lw_context *ctx, lw_client *client,
                             const char *resource);

/* `resources` lists every resource so, in its preferred version. `unavailable` names the groups
 * that did not answer, whose resources may be missing. If a CRD has been made anew with another
 * kind or scope, this is also how the client learns of it. */
LW_API lw_error *lw_discover_all(lw_object **out, lw_context *ctx, lw_client *client);

typedef struct lw_get_options {
    size_t size;
    bool metadata_only;           /* as a PartialObjectMetadata */
    const char *subresource;      /* such as "scale" */
    const char *resource_version; /* not older than this; by default the newest */
} lw_get_options;

LW_API lw_error *lw_get(lw_object **out, lw_context *ctx, lw_client *client, const char *resource,
                        const char *key, const lw_get_options *options);

typedef struct lw_write_options {
    size_t size;
    bool dry_run;
    bool force;                   /* LW_PATCH_APPLY takes fields from other managers */
    const char *subresource;      /* such as "status" or "eviction" */
    const char *field_manager;    /* by default, from the client's user agent */
    const char *field_validation; /* "Ignore", "Warn" (the default) or "Strict" */
} lw_write_options;

/* These two take the namespace and the name from the object's metadata. */
LW_API lw_error *lw_create(lw_object **out, lw_context *ctx, lw_client *client,
                           const char *resource, const lw_object *object,
                           const lw_write_options *options);
LW_API lw_error *lw_update(lw_object **out, lw_context *ctx, lw_client *client,
                           const char *resource, const lw_object *object,
                           const lw_write_options *options);

typedef enum lw_patch_type {
    LW_PATCH_MERGE,     /* RFC 7386 */
    LW_PATCH_JSON,      /* RFC 6902: the patch is an array */
    LW_PATCH_STRATEGIC, /* built-in kinds only */
    LW_PATCH_APPLY,     /* server-side apply */
} lw_patch_type;

LW_API lw_error *lw_patch(lw_object **out, lw_context *ctx, lw_client *client, const char *resource,
                          const char *key, lw_patch_type type, const lw_object *patch,
                          const lw_write_options *options);

/* A grace period of no time at all, since 0 means the default. */
#define LW_GRACE_NONE (-1)

typedef struct lw_delete_options {
    size_t size;
    bool dry_run;
    int64_t grace_period_seconds;
    const char *propagation;      /* "Background", "Foreground" or "Orphan" */
    const char *uid;              /* unless NULL, only if the object has this uid */
    const char *resource_version; /* unless NULL, only if it has this version */
} lw_delete_options;

/* `*out` is the object or a Status, as the server chooses. */
LW_API lw_error *lw_delete(lw_object **out, lw_context *ctx, lw_client *client,
                           const char *resource, const char *key, const lw_delete_options *options);

typedef struct lw_list_options {
    size_t size;
    const char *namespace_name; /* by default, all */
    const char *label_selector;
    const char *field_selector;
    const char *resource_version;       /* a list is not older than this; a watch begins after it */
    const char *resource_version_match; /* "NotOlderThan" or "Exact" */

    bool metadata_only;       /* as PartialObjectMetadata */
    bool bookmarks;           /* a watch also gets LW_EVENT_BOOKMARK */
    bool send_initial_events; /* a watch begins with the state, and a bookmark that ends it */

    int64_t page_size;       /* of a list; by default 500, negative for one page */
    int64_t timeout_seconds; /* after which the server ends a watch */
} lw_list_options;

/* Deletes what `which` selects. For a resource that has namespaces, it must name one. */
LW_API lw_error *lw_delete_collection(lw_context *ctx, lw_client *client, const char *resource,
                                      const lw_list_options *which,
                                      const lw_delete_options *options);

/* One consistent list, fetched page by page and decoded item by item. One thread at a time may use
 * it. */
typedef struct lw_list lw_list;

/* Returns once the server has begun to answer. `ctx` governs only this call. */
LW_API lw_error *lw_list_open(lw_list **out, lw_context *ctx, lw_client *client,
                              const char *resource, const lw_list_options *options);

/* The next item, for lw_object_unref(), or NULL at the end. It has its apiVersion and kind. An
 * error with code 410 means that the server no longer has the list's version: begin again. If `ctx`
 * ends first, nothing is lost; after any other error the list only repeats it. */
LW_API lw_error *lw_list_next(lw_object **out, lw_context *ctx, lw_list *list);

/* Where a watch takes over. It is known once the end has been reached, and may be "" before. */
LW_API const char *lw_list_resource_version(const lw_list *list);

LW_API void lw_list_free(lw_list *list);

LW_END_DECLS

#endif
