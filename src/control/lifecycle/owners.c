#include "lifecycle/collector.h"

#include <stdio.h>

enum {
    KEY_SIZE = 1024,
    IDENTITY_SIZE = RESOURCE_NAME_SIZE + 2 * KEY_SIZE,
};

/* Where an owner would be. */
typedef struct whereabouts {
    served_resource resource;
    char key[KEY_SIZE];
    const char *name;
    const char *uid;
} whereabouts;

bool owner_is_orphaning(const lw_object *owner) {
    return lw_object_is_being_deleted(owner) && lw_object_has_finalizer(owner, FINALIZER_ORPHAN);
}

bool owner_is_waiting(const lw_object *owner) {
    return lw_object_is_being_deleted(owner) && !owner_is_orphaning(owner) &&
           lw_object_has_finalizer(owner, FINALIZER_FOREGROUND);
}

const lw_object *owner_reference(const lw_object *dependent, const lw_object *owner) {
    const char *namespace_name = lw_object_namespace(owner);
    if (*namespace_name && !same_text(namespace_name, lw_object_namespace(dependent)))
        return NULL;
    const lw_object *references = lw_object_get(dependent, OWNER_REFERENCES);
    for (size_t i = 0; i < lw_object_count(references); i++) {
        const lw_object *reference = lw_object_item(references, i);
        if (same_text(lw_object_string(reference, "/uid", ""), lw_object_uid(owner)))
            return reference;
    }
    return NULL;
}

static lw_error *note_any(const served_resource *resource, const lw_object *object, void *found) {
    (void)resource;
    (void)object;
    *(bool *)found = true;
    return NULL;
}

lw_error *owner_has_dependents(bool *out, const collector *self, const lw_object *owner) {
    *out = false;
    return monitors_look_up(self->monitors, BY_OWNER, lw_object_uid(owner), note_any, out);
}

static bool can_be_name(const char *name) {
    return *name && !strpbrk(name, "/%") && !same_text(name, ".") && !same_text(name, "..");
}

/* OWNER_PRESENT if `*out` is of use. The version in a reference does not matter. */
static owner_state locate(whereabouts *out, collector *self, const lw_object *dependent,
                          const lw_object *reference) {
    const char *api_version = lw_object_string(reference, "/apiVersion", "");
    const char *slash = strchr(api_version, '/');
    char group[SUBDOMAIN_SIZE + 1];
    snprintf(group, sizeof group, "%.*s", slash ? (int)(slash - api_version) : 0, api_version);
    out->name = lw_object_string(reference, "/name", "");
    out->uid = lw_object_string(reference, "/uid", "");
    if (!monitors_find_kind(&out->resource, self->monitors, group,
                            lw_object_string(reference, "/kind", "")))
        return OWNER_UNKNOWN;

    const char *namespace_name = out->resource.is_namespaced ? lw_object_namespace(dependent) : "";
    if (out->resource.is_namespaced && !*namespace_name)
        return OWNER_OUT_OF_SCOPE;
    int length = snprintf(out->key, sizeof out->key, "%s%s%s", namespace_name,
                          *namespace_name ? "/" : "", out->name);
    return length < KEY_SIZE && can_be_name(out->name) ? OWNER_PRESENT : OWNER_UNKNOWN;
}

static lw_object *read_cache(collector *self, const whereabouts *at) {
    lw_object *owner = NULL;
    monitors_get(&owner, self->monitors, at->resource.name, at->key);
    if (owner && same_text(lw_object_uid(owner), at->uid))
        return owner;
    lw_object_unref(owner);
    return NULL;
}

lw_object *owner_cached(collector *self, const lw_object *dependent, const lw_object *reference) {
    whereabouts at;
    return locate(&at, self, dependent, reference) == OWNER_PRESENT ? read_cache(self, &at) : NULL;
}

static lw_error *ask_server(owner_state *out, lw_context *ctx, collector *self,
                            const whereabouts *at) {
    const lw_get_options options = {.size = sizeof options, .metadata_only = true};
    lw_object *owner = NULL;
    lw_error *err = lw_get(&owner, ctx, self->shared->client, at->resource.name, at->key, &options);
    if (owner && same_text(lw_object_uid(owner), at->uid))
        *out = owner_is_waiting(owner) ? OWNER_WAITING : OWNER_UNSEEN;
    else if (owner || says_object_is_missing(err, at->name))
        *out = OWNER_ABSENT;
    else
        *out =
            is_unserved(err) && recent_has(self->departed, at->uid) ? OWNER_ABSENT : OWNER_UNSEEN;
    lw_object_unref(owner);
    return ignoring_unserved(err);
}

lw_error *owner_look_up(owner_state *out, lw_context *ctx, collector *self,
                        const lw_object *dependent, const lw_object *reference) {
    whereabouts at;
    *out = locate(&at, self, dependent, reference);
    if (*out == OWNER_UNKNOWN && recent_has(self->departed, at.uid))
        *out = OWNER_ABSENT;
    if (*out != OWNER_PRESENT)
        return NULL;

    lw_object *cached = read_cache(self, &at);
    bool stays = cached && !owner_is_waiting(cached);
    lw_object_unref(cached);
    if (stays)
        return NULL;

    /* More than the uid, or one reference with the wrong name would condemn its siblings. */
    char identity[IDENTITY_SIZE];
    snprintf(identity, sizeof identity, "%s %s %s", at.resource.name, at.key, at.uid);
    if (recent_has(self->absent, identity)) {
        *out = OWNER_ABSENT;
        return NULL;
    }
    lw_error *err = ask_server(out, ctx, self, &at);
    return err || *out != OWNER_ABSENT ? err : recent_add(self->absent, identity);
}
