#include "workloads/stateful_set/claims.h"

#include "workloads/stateful_set/pod.h"
#include "workloads/stateful_set/stateful_set.h"
#include "workloads/status.h"

#include <stdio.h>

#define WHEN_DELETED "/spec/persistentVolumeClaimRetentionPolicy/whenDeleted"
#define WHEN_SCALED "/spec/persistentVolumeClaimRetentionPolicy/whenScaled"

/* One ordinal of a set. */
typedef struct slot {
    const lw_object *set;
    int64_t ordinal;
    const lw_object *pod; /* may be NULL */
} slot;

static bool is_scaled_away(slot place) {
    return !ordinal_range_has(stateful_set_ordinals(place.set), place.ordinal);
}

/* With whom the claims are to go, or NULL. */
static const lw_object *rightful_owner(slot place) {
    if (is_scaled_away(place) && text_at_equals(place.set, WHEN_SCALED, "Delete"))
        return place.pod;
    return text_at_equals(place.set, WHEN_DELETED, "Delete") ? place.set : NULL;
}

/* For lw_object_unref(); NULL if there is none. */
static lw_object *find_claim(const claim_keeper *self, slot place, const lw_object *template) {
    char key[sizeof(object_key) + sizeof(member_name)];
    snprintf(key, sizeof key, "%s/%s", lw_object_namespace(place.set),
             stateful_set_claim_name(place.set, template, place.ordinal).text);
    lw_object *claim = NULL;
    lw_informer_get(&claim, self->claims, key);
    return claim;
}

/* Replaces `*claim` with one that `owner` controls, unless that is NULL. */
static lw_error *give_owner(lw_object **claim, const lw_object *owner) {
    if (!owner)
        return NULL;
    lw_object *before = *claim;
    *claim = NULL;
    lw_error *err = lw_object_set_controller(claim, before, owner);
    lw_object_unref(before);
    return err;
}

static lw_error *create_claim(lw_context *ctx, const control *self, slot place,
                              const lw_object *template) {
    const lw_write_options options = control_write_options(self, NULL);
    lw_object *claim = NULL;
    lw_error *err = stateful_set_claim(&claim, place.set, template, place.ordinal);
    if (!err)
        err = give_owner(&claim, rightful_owner(place));
    if (!err)
        err = lw_create(NULL, ctx, self->client, CLAIMS, claim, &options);

    if (lw_error_is(err, LW_ERROR_ALREADY_EXISTS)) {
        lw_error_free(err);
        err = lw_error_new(LW_ERROR_CONFLICT, "the cache lacks %s", lw_object_name(claim));
    } else if (!err) {
        lw_record(self->recorder, place.set, LW_SEVERITY_NORMAL, "SuccessfulCreate",
                  "Created claim: %s", lw_object_name(claim));
    } else if (is_refusal(err)) {
        lw_record(self->recorder, place.set, LW_SEVERITY_WARNING, "FailedCreate",
                  "Error creating claim %s: %s", lw_object_name(claim), lw_error_message(err));
    }
    lw_object_unref(claim);
    return err;
}

/* The garbage collector will take a claim that went with an earlier pod of this name. */
static bool is_leaving(const lw_object *claim, slot place) {
    const lw_object *owner = lw_object_controller(claim);
    return lw_object_is_being_deleted(claim) ||
           (text_at_equals(owner, "/kind", "Pod") &&
            text_at_equals(owner, "/name", stateful_set_pod_name(place.set, place.ordinal).text));
}

lw_error *claims_provide(bool *are_usable, lw_context *ctx, const claim_keeper *self,
                         const lw_object *set, int64_t ordinal) {
    const lw_object *templates = lw_object_get(set, "/spec/volumeClaimTemplates");
    const slot place = {set, ordinal, NULL};
    lw_error *err = NULL;
    *are_usable = true;
    for (size_t i = 0; !err && i < lw_object_count(templates); i++) {
        lw_object *claim = find_claim(self, place, lw_object_item(templates, i));
        if (!claim)
            err = create_claim(ctx, self->control, place, lw_object_item(templates, i));
        else if (is_leaving(claim, place))
            *are_usable = false;
        lw_object_unref(claim);
    }
    return err;
}

/* An owner dooms the data, so none is given on the word of a cache: the set may since have been
 * changed, or deleted with its claims orphaned. */
static lw_error *confirm_set(lw_context *ctx, const control *self, const lw_object *set) {
    lw_object *current = NULL;
    lw_error *err =
        lw_get(&current, ctx, self->client, STATEFUL_SETS, object_key_of(set).text, NULL);
    if (!err && !same_text(lw_object_resource_version(current), lw_object_resource_version(set)))
        err = lw_error_new(LW_ERROR_CONFLICT, "%s has changed", lw_object_name(set));
    lw_object_unref(current);
    return err;
}

static lw_error *change_owner(lw_context *ctx, const control *self, slot place,
                              const lw_object *claim, const lw_object *owner) {
    const lw_write_options options = control_write_options(self, NULL);
    lw_object *without_set = NULL;
    lw_object *edited = NULL;
    lw_error *err = owner ? confirm_set(ctx, self, place.set) : NULL;
    if (!err)
        err = lw_object_remove_owner(&without_set, claim, place.set);
    if (!err)
        err = lw_object_remove_owner(&edited, without_set, place.pod);
    if (!err)
        err = give_owner(&edited, owner);
    if (!err)
        err = lw_update(NULL, ctx, self->client, CLAIMS, edited, &options);
    lw_object_unref(edited);
    lw_object_unref(without_set);
    return err;
}

static lw_error *apply_retention(lw_context *ctx, const control *self, slot place,
                                 const lw_object *claim) {
    const lw_object *owner = rightful_owner(place);
    if (owner && lw_object_controller(claim) && !lw_object_is_controlled_by(claim, place.set) &&
        !lw_object_is_controlled_by(claim, place.pod)) {
        lw_record(self->recorder, place.set, LW_SEVERITY_WARNING, "ConflictingController",
                  "Claim %s has another controller, so persistentVolumeClaimRetentionPolicy does "
                  "not apply to it",
                  lw_object_name(claim));
        owner = NULL;
    }
    if (lw_object_is_owned_by(claim, place.set) == (owner == place.set) &&
        lw_object_is_owned_by(claim, place.pod) == (owner == place.pod))
        return NULL;
    return change_owner(ctx, self, place, claim, owner);
}

lw_error *claims_maintain(lw_context *ctx, const claim_keeper *self, const lw_object *set,
                          const lw_object *pod) {
    const lw_object *templates = lw_object_get(set, "/spec/volumeClaimTemplates");
    const slot place = {set, stateful_set_ordinal_of(pod, set), pod};
    lw_error *err = NULL;
    for (size_t i = 0; !err && i < lw_object_count(templates); i++) {
        lw_object *claim = find_claim(self, place, lw_object_item(templates, i));
        if (claim)
            err = apply_retention(ctx, self->control, place, claim);
        else if (text_at_equals(pod, "/status/phase", "Pending") && !is_scaled_away(place))
            err = create_claim(ctx, self->control, place, lw_object_item(templates, i));
        lw_object_unref(claim);
    }
    return err;
}
