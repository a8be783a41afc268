/* No step here reads a whole namespace. Owners are filed under one label that their selector
 * demands, and orphans under each label that they have, so either finds the other by lookup. */
#include "workloads/dependents.h"

#include "workloads/slow_start.h"

#include <stdio.h>
#include <stdlib.h>

#define BY_CONTROLLER "controller"
#define ORPHANS_BY_LABEL "orphan label"
#define OWNERS_BY_LABEL "demanded label"

enum {
    WORKERS = 8,
    DEPENDENTS_PER_MS_OF_REST = 25,
    MOST_RESTS_AWAITED = 32,
};

/* "namespace/key=value", or "namespace/" for what has to do with any labels. */
typedef struct label_key {
    char text[512];
} label_key;

/* Past the last of `labels` comes the key for any. */
static label_key label_key_at(const lw_object *object, const lw_object *labels, size_t index) {
    label_key key;
    const char *name = lw_object_item_key(labels, index);
    snprintf(key.text, sizeof key.text, "%s/%s%s%s", lw_object_namespace(object), name ? name : "",
             name ? "=" : "", lw_object_string(lw_object_item(labels, index), "", ""));
    return key;
}

static label_key demanded_label(const lw_object *owner) {
    return label_key_at(owner, lw_object_get(owner, "/spec/selector/matchLabels"), 0);
}

/* With the namespace, since a reference reaches no further. */
static void index_by_controller(lw_keys *keys, const lw_object *object, void *unused) {
    (void)unused;
    lw_keys_add(keys, lw_object_namespace(object),
                lw_object_string(lw_object_controller(object), "/uid", NULL));
}

static void index_by_demanded_label(lw_keys *keys, const lw_object *owner, void *unused) {
    (void)unused;
    lw_keys_add(keys, NULL, demanded_label(owner).text);
}

static bool is_up_for_adoption(const lw_object *object) {
    return !lw_object_controller(object) && !lw_object_is_being_deleted(object);
}

static void index_orphan_by_labels(lw_keys *keys, const lw_object *object, void *unused) {
    (void)unused;
    if (!is_up_for_adoption(object))
        return;
    const lw_object *labels = lw_object_get(object, "/metadata/labels");
    for (size_t i = 0; i <= lw_object_count(labels); i++)
        lw_keys_add(keys, NULL, label_key_at(object, labels, i).text);
}

/* The reconcile checks the rest of the selector. */
static void map_to_adopters(lw_keys *keys, const lw_object *object, void *argument) {
    const ownership *self = argument;
    if (!is_up_for_adoption(object))
        return;
    const lw_object *labels = lw_object_get(object, "/metadata/labels");
    for (size_t i = 0; i <= lw_object_count(labels); i++)
        control_add_keys(keys, self->control, self->owners, OWNERS_BY_LABEL,
                         label_key_at(object, labels, i).text);
}

lw_error *dependents_index(lw_informer *informer) {
    return lw_informer_add_index(informer, BY_CONTROLLER, index_by_controller, NULL);
}

lw_error *dependents_of(lw_snapshot **out, lw_informer *informer, const char *namespace_name,
                        const char *owner_uid) {
    char *key = NULL;
    lw_error *err = lw_key_new(&key, namespace_name, owner_uid);
    if (!err)
        err = lw_informer_lookup(out, informer, BY_CONTROLLER, key);
    lw_string_free(key);
    return err;
}

/* Owners rest one after another, or many large ones would still take all of the processor between
 * them. A small owner does not wait long for the large. */
void dependents_pace(lw_request *request, size_t count) {
    static _Atomic int64_t all_rested_at_ms;
    int64_t own_ms = (int64_t)(count / DEPENDENTS_PER_MS_OF_REST);
    int64_t now_ms = lw_now_ms();
    int64_t rest_ms = (all_rested_at_ms > now_ms ? all_rested_at_ms - now_ms : 0) + own_ms;
    if (rest_ms > own_ms * MOST_RESTS_AWAITED)
        rest_ms = own_ms * MOST_RESTS_AWAITED;
    else
        all_rested_at_ms = now_ms + rest_ms; /* a lost race only shortens a rest */
    lw_request_hold_for(request, rest_ms);
}

lw_error *ownership_open(ownership *self, lw_context *ctx) {
    lw_error *err = control_informer(&self->owners, ctx, self->control, self->owner_resource);
    if (!err)
        err = control_informer(&self->dependents, ctx, self->control, self->dependent_resource);
    if (!err)
        err = lw_informer_add_index(self->owners, OWNERS_BY_LABEL, index_by_demanded_label, NULL);
    if (!err)
        err =
            lw_informer_add_index(self->dependents, ORPHANS_BY_LABEL, index_orphan_by_labels, NULL);
    return err ? err : dependents_index(self->dependents);
}

void ownership_close(ownership *self) {
    lw_informer_unref(self->dependents);
    lw_informer_unref(self->owners);
}

lw_error *ownership_controller_new(lw_controller **out, ownership *self,
                                   lw_reconcile_function *reconcile) {
    const lw_controller_options options = {
        .size = sizeof options,
        .workers = WORKERS,
        .on_error = control_report_for_controller,
    };
    lw_error *err = lw_controller_new(out, self->owners, reconcile, self, &options);
    if (!err)
        err = lw_controller_owns(*out, self->dependents, self->filter);
    if (!err)
        err = lw_controller_watches(*out, self->dependents, map_to_adopters, self->filter);
    if (err) {
        lw_controller_free(*out);
        *out = NULL;
    }
    return err;
}

/* The objects that an owner has to adopt or release. */
typedef struct claim {
    lw_context *ctx;
    const ownership *ownership;
    const lw_object *owner;
    lw_selector *selector;
    const lw_object **moves;
    size_t move_count;
} claim;

static void find_moves(claim *self, const lw_snapshot *candidates, bool are_owned) {
    const ownership *rules = self->ownership;
    for (size_t i = 0; i < lw_snapshot_count(candidates); i++) {
        const lw_object *each = lw_snapshot_item(candidates, i);
        bool belongs = lw_selector_matches(self->selector, each) &&
                       (!rules->is_member || rules->is_member(each, self->owner));
        if (belongs != are_owned && !(rules->is_left_alone && rules->is_left_alone(each)))
            self->moves[self->move_count++] = each;
    }
}

/* The cache may lag behind a deletion that orphaned the very objects that are to be adopted. */
static lw_error *confirm_owner(const claim *self) {
    char *key = NULL;
    lw_object *current = NULL;
    lw_error *err = lw_key_new(&key, lw_object_namespace(self->owner), lw_object_name(self->owner));
    if (!err)
        err = lw_get(&current, self->ctx, self->ownership->control->client,
                     self->ownership->owner_resource, key, NULL);
    if (!err && (lw_object_is_being_deleted(current) ||
                 !same_text(lw_object_uid(current), lw_object_uid(self->owner))))
        err = lw_error_new(LW_ERROR_CONFLICT, "%s has been deleted", key);
    lw_object_unref(current);
    lw_string_free(key);
    return err;
}

static lw_error *adopt_or_release(size_t index, void *argument) {
    const claim *self = argument;
    const lw_object *dependent = self->moves[index];
    lw_object *edited = NULL;
    lw_error *err = lw_object_controller(dependent)
                        ? lw_object_remove_owner(&edited, dependent, self->owner)
                        : lw_object_set_controller(&edited, dependent, self->owner);
    if (!err) /* an update could respell a ControllerRevision's data */
        err = control_patch_metadata(
            self->ctx, self->ownership->control, self->ownership->dependent_resource, dependent,
            "ownerReferences", lw_object_get(edited, "/metadata/ownerReferences"));
    lw_object_unref(edited);
    return err;
}

static lw_error *settle(claim *self, const lw_snapshot *owned) {
    lw_snapshot *orphans = NULL;
    lw_error *err =
        lw_selector_from_object(&self->selector, lw_object_get(self->owner, "/spec/selector"));
    if (!err)
        err = lw_informer_lookup(&orphans, self->ownership->dependents, ORPHANS_BY_LABEL,
                                 demanded_label(self->owner).text);
    if (!err) {
        size_t room = lw_snapshot_count(owned) + lw_snapshot_count(orphans) + 1;
        self->moves = (const lw_object **)calloc(room, sizeof *self->moves);
        err = self->moves ? NULL : out_of_memory();
    }
    if (self->moves) {
        find_moves(self, owned, true);
        find_moves(self, orphans, false);
    }
    if (self->move_count > 0)
        err = confirm_owner(self);
    if (!err)
        err = slow_start(self->move_count, adopt_or_release, self);

    free((void *)self->moves);
    lw_snapshot_free(orphans);
    lw_selector_free(self->selector);
    return err;
}

lw_error *dependents_claim(lw_snapshot **out, lw_context *ctx, const ownership *self,
                           const lw_object *owner) {
    claim claimed = {.ctx = ctx, .ownership = self, .owner = owner};
    *out = NULL;
    lw_error *err =
        dependents_of(out, self->dependents, lw_object_namespace(owner), lw_object_uid(owner));
    if (!err && !lw_object_is_being_deleted(owner))
        err = settle(&claimed, *out);
    if (err || claimed.move_count > 0) {
        lw_snapshot_free(*out);
        *out = NULL;
    }
    return err;
}
