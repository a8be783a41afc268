/* What there is to delete in a cluster, as the server says right now and not as a cache does. */
#pragma once

#include "support.h"

enum {
    LABEL_SIZE = 64,
    SUBDOMAIN_SIZE = 254,
    RESOURCE_NAME_SIZE = SUBDOMAIN_SIZE + 2 * LABEL_SIZE,
};

/* A plain value, which may be copied. */
typedef struct served_resource {
    char name[RESOURCE_NAME_SIZE]; /* apps/v1/deployments */
    char group[SUBDOMAIN_SIZE];
    char plural[LABEL_SIZE];
    char kind[LABEL_SIZE];
    bool is_namespaced;
    bool can_watch;
    bool can_delete_collection;
} served_resource;

/* The resources that can be listed and deleted, each in its preferred version. */
typedef struct inventory {
    served_resource *resources;
    size_t count;
    lw_object *unavailable; /* the names of the groups that did not answer */
} inventory;

/* `*out` is for inventory_free(), even after an error. */
lw_error *inventory_take(inventory *out, lw_context *ctx, lw_client *client);
void inventory_free(inventory *self);

/* Whether it has `resource` just so, or cannot tell since the group did not answer. */
bool inventory_may_have(const inventory *self, const served_resource *resource);

/* Adds `resource` in the second of those cases. */
lw_error *inventory_add_if_in_doubt(inventory *self, const served_resource *resource);

/* `object` is a PartialObjectMetadata, borrowed for the call. An error ends the survey. */
typedef lw_error *survey_function(const served_resource *resource, const lw_object *object,
                                  void *argument);

/* Visits each object of `resource` in a namespace, or in all if that is "". */
lw_error *survey(lw_context *ctx, lw_client *client, const served_resource *resource,
                 const char *namespace_name, survey_function *visit, void *argument);

/* Takes `err`, and returns it unless it says that the resource is no longer served. */
lw_error *ignoring_unserved(lw_error *err);
bool is_unserved(const lw_error *err);

/* A 404 also comes for a version that is no longer served, while the object lives on in another. */
bool says_object_is_missing(const lw_error *err, const char *name);
