/* An owner that is deleted with the policy Orphan or Foreground stays for a finalizer. Before that
 * is removed, everything in the owner's reach is listed from the server, since a cache may not show
 * a dependent that was made a moment before. All the owners of a namespace share one such pass. */
#include "lifecycle/collector.h"

#include <stdlib.h>

enum {
    MOST_ATTEMPTS = 4,
    SHORTEST_DELAY_MS = 10,
    DEPENDENTS_PER_DELAY_MS = 10,
};

typedef struct owner {
    served_resource resource;
    lw_object *object;
    bool is_held;   /* it is not to be let go in this pass */
    bool is_marked; /* for waits_for() */
} owner;

typedef struct pass {
    lw_context *ctx;
    collector *collector;
    owner *owners; /* in the order of their uids */
    size_t count;
    int64_t dependent_count;
    lw_error *failure; /* the first, of those that do not end the pass */
} pass;

static lw_error *add_owner(const served_resource *resource, const lw_object *object,
                           void *argument) {
    pass *self = argument;
    owner *grown = realloc(self->owners, (self->count + 1) * sizeof *grown);
    if (!grown)
        return out_of_memory();
    grown[self->count++] = (owner){.resource = *resource, .object = lw_object_ref(object)};
    self->owners = grown;
    return NULL;
}

static int compare_uid_to_owner(const void *uid, const void *other) {
    return strcmp(uid, lw_object_uid(((const owner *)other)->object));
}

static int compare_owners(const void *a, const void *b) {
    return compare_uid_to_owner(lw_object_uid(((const owner *)a)->object), b);
}

static owner *find_owner(const pass *self, const char *uid) {
    return bsearch(uid, self->owners, self->count, sizeof(owner), compare_uid_to_owner);
}

static owner *follow(const pass *self, const lw_object *reference) {
    return find_owner(self, lw_object_string(reference, "/uid", ""));
}

/* Takes `err`. */
static void note_failure(pass *self, lw_error *err) {
    self->failure = first_error(self->failure, err);
}

/* Foreground. */

static bool is_blocking(const lw_object *reference) {
    return lw_object_boolean(reference, "/blockOwnerDeletion", false);
}

/* Marks the owners that wait for `start`, directly or through each other. */
static void mark_those_waiting_for(const pass *self, const owner *start) {
    const lw_object *references = lw_object_get(start->object, OWNER_REFERENCES);
    for (size_t i = 0; i < lw_object_count(references); i++) {
        const lw_object *reference = lw_object_item(references, i);
        owner *above = is_blocking(reference) ? follow(self, reference) : NULL;
        if (above && !above->is_marked && owner_is_waiting(above->object)) {
            above->is_marked = true;
            mark_those_waiting_for(self, above);
        }
    }
}

static bool waits_for(const pass *self, const lw_object *waiter, const owner *awaited) {
    const owner *found = find_owner(self, lw_object_uid(waiter));
    if (!found)
        return false;
    for (size_t i = 0; i < self->count; i++)
        self->owners[i].is_marked = false;
    mark_those_waiting_for(self, awaited);
    return found->is_marked;
}

/* A dependent that is itself waiting for its owner must not hold it, or a cycle would never go. */
static bool holds(const pass *self, const lw_object *dependent, const owner *held) {
    return owner_is_waiting(held->object) &&
           is_blocking(owner_reference(dependent, held->object)) &&
           !waits_for(self, dependent, held);
}

static lw_error *note_holds(const served_resource *resource, const lw_object *dependent,
                            void *argument) {
    (void)resource;
    pass *self = argument;
    self->dependent_count++;
    const lw_object *references = lw_object_get(dependent, OWNER_REFERENCES);
    for (size_t i = 0; i < lw_object_count(references); i++) {
        owner *found = follow(self, lw_object_item(references, i));
        if (found && !found->is_held)
            found->is_held = holds(self, dependent, found);
    }
    return NULL;
}

/* Writing. */

typedef lw_error *edit_function(lw_object **out, const lw_object *object, const void *argument);

/* Writes what `edit` makes of a member of the metadata. After a conflict it reads the object again,
 * which is far cheaper than another pass. */
static lw_error *rewrite(const pass *self, const char *resource, const lw_object *object,
                         const char *member, edit_function *edit, const void *argument) {
    const control *shared = self->collector->shared;
    const lw_get_options options = {.size = sizeof options, .metadata_only = true};
    lw_object *current = lw_object_ref(object);
    char *key = NULL;
    lw_error *err = lw_key_new(&key, lw_object_namespace(object), lw_object_name(object));
    for (int attempt = 1; !err && same_text(lw_object_uid(current), lw_object_uid(object));
         attempt++) {
        lw_object *edited = NULL;
        err = edit(&edited, current, argument);
        if (!err && edited != current)
            err = control_patch_metadata(
                self->ctx, shared, resource, current, member,
                lw_object_member(lw_object_get(edited, "/metadata"), member));
        lw_object_unref(edited);
        if (attempt == MOST_ATTEMPTS || !lw_error_is(err, LW_ERROR_CONFLICT))
            break;
        lw_error_free(err);
        lw_object_unref(current);
        err = lw_get(&current, self->ctx, shared->client, resource, key, &options);
    }
    lw_string_free(key);
    lw_object_unref(current);
    return says_object_is_missing(err, lw_object_name(object)) ? ignoring_unserved(err) : err;
}

static lw_error *without_owner(lw_object **out, const lw_object *object, const void *former) {
    return lw_object_remove_owner(out, object, former);
}

static lw_error *without_finalizer(lw_object **out, const lw_object *object, const void *name) {
    return lw_object_remove_finalizer(out, object, name);
}

/* The pass. */

static lw_error *inspect(const served_resource *resource, const lw_object *dependent,
                         void *argument) {
    pass *self = argument;
    const lw_object *references = lw_object_get(dependent, OWNER_REFERENCES);
    for (size_t i = 0; i < lw_object_count(references); i++) {
        owner *found = follow(self, lw_object_item(references, i));
        lw_error *err = NULL;
        if (found && owner_is_orphaning(found->object))
            err = rewrite(self, resource->name, dependent, "ownerReferences", without_owner,
                          found->object);
        else if (found && !found->is_held && holds(self, dependent, found))
            err = lw_error_new(ERROR_TOO_SOON, "a dependent is not in the cache");
        if (err) {
            found->is_held = true;
            note_failure(self, err);
        }
    }
    return NULL;
}

/* What cannot be listed may hide a dependent. In the foreground that one would only go late, but an
 * orphan would be lost. What the collector may not list, it will not delete either. */
static void note_blind_spot(pass *self, lw_error *err) {
    err = lw_error_ignore(err, LW_ERROR_FORBIDDEN);
    for (size_t i = 0; err && i < self->count; i++)
        self->owners[i].is_held |= owner_is_orphaning(self->owners[i].object);
    note_failure(self, err);
}

static lw_error *inspect_all(pass *self, const char *namespace_name) {
    lw_client *client = self->collector->shared->client;
    inventory served;
    lw_error *err = inventory_take(&served, self->ctx, client);
    if (!err)
        err = monitors_complete(&served, self->collector->monitors);
    for (size_t i = 0; !err && i < served.count; i++) {
        const served_resource *resource = &served.resources[i];
        if (!collector_ignores(resource) && (resource->is_namespaced || !*namespace_name))
            note_blind_spot(self,
                            survey(self->ctx, client, resource, namespace_name, inspect, self));
    }
    inventory_free(&served);
    return err;
}

static lw_error *run_pass(pass *self, const char *namespace_name) {
    qsort(self->owners, self->count, sizeof(owner), compare_owners);
    lw_error *err = NULL;
    for (size_t i = 0; !err && i < self->count; i++) {
        if (owner_is_waiting(self->owners[i].object))
            err = monitors_look_up(self->collector->monitors, BY_OWNER,
                                   lw_object_uid(self->owners[i].object), note_holds, self);
    }
    bool may_any_go = false;
    for (size_t i = 0; i < self->count; i++)
        may_any_go |= !self->owners[i].is_held;
    if (!err && may_any_go)
        err = inspect_all(self, namespace_name);

    for (size_t i = 0; !err && i < self->count; i++) {
        const owner *each = &self->owners[i];
        const char *finalizer =
            owner_is_orphaning(each->object) ? FINALIZER_ORPHAN : FINALIZER_FOREGROUND;
        if (!each->is_held)
            note_failure(self, rewrite(self, each->resource.name, each->object, "finalizers",
                                       without_finalizer, finalizer));
    }
    return err;
}

lw_error *finalize_owners(lw_context *ctx, const char *namespace_name, void *argument) {
    pass self = {.ctx = ctx, .collector = argument};
    lw_error *err = monitors_look_up(self.collector->monitors, FINALIZING_BY_NAMESPACE,
                                     namespace_name, add_owner, &self);
    if (!err && self.count > 0)
        err = run_pass(&self, namespace_name);
    note_failure(&self, err);
    self.collector->finalize_delay_ms =
        SHORTEST_DELAY_MS + self.dependent_count / DEPENDENTS_PER_DELAY_MS;

    for (size_t i = 0; i < self.count; i++)
        lw_object_unref(self.owners[i].object);
    free(self.owners);
    return self.failure;
}
