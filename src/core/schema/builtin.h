/* The built-in resources, as the reference's discovery and storage have them. */
#pragma once

#include "schema/schema.h"

/* The Kubernetes release that the table describes, such as v1.34.3. */
extern const char builtin_release[];

typedef struct api_subresource {
    const char *name;  /* status */
    const char *group; /* these two are NULL if they are the resource's */
    const char *version;
    const char *kind;
    const char *const *verbs; /* each list here ends with NULL, and is never NULL itself */
} api_subresource;

typedef struct api_resource {
    const char *group; /* "" for the core group */
    const char *version;
    const char *api_version; /* apps/v1 */
    const char *kind;
    const char *list_kind;
    const char *plural;
    const char *singular;
    bool is_namespaced;
    const char *const *verbs;
    const char *const *short_names;
    const char *const *categories;
    const api_subresource *subresources;
    size_t subresource_count;
    const schema *schema;

    /* Such as /registry/pods/; NULL if nothing is stored. Versions of a resource share one, and so
     * do the two groups of Events. */
    const char *key_prefix;

    const json *openapi_schema; /* a custom resource's openAPIV3Schema; NULL for a built-in one */
} api_resource;

/* In the order of discovery: by group, then by version with the preferred one first. */
extern const api_resource builtin_resources[];
extern const size_t builtin_resource_count;

typedef struct builtin_kind {
    const char *api_version;
    const char *kind;
    const schema *schema;
} builtin_kind;

/* Sorted by version, then by kind. The options and WatchEvent, which belong to every group, are
 * here once, under meta.k8s.io/v1. */
extern const builtin_kind builtin_kinds[];
extern const size_t builtin_kind_count;

/* Any built-in kind, stored or not: Scale, Eviction, Status, DeleteOptions, PodList and so on.
 * NULL if there is none. */
const schema *builtin_schema(const char *api_version, const char *kind);

/* io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta */
const schema *builtin_metadata_schema(void);
