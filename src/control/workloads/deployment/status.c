#include "workloads/deployment/status.h"

#include "support.h"
#include "workloads/status.h"
#include "workloads/workload.h"

#include <stdio.h>

#define PROGRESSING "Progressing"

/* Reasons of that condition which later decisions depend on. */
#define COMPLETE "NewReplicaSetAvailable"
#define TIMED_OUT "ProgressDeadlineExceeded"
#define PAUSED "DeploymentPaused"

enum {
    NO_DEADLINE = INT32_MAX
};

typedef enum verdict {
    KEEP,
    PUT,
    PUT_ANEW,
    REMOVE
} verdict;

typedef struct condition_edit {
    const char *type;
    verdict verdict; /* PUT_ANEW moves lastUpdateTime even if all else is the same */
    const char *status;
    const char *reason;
    char message[1024];
} condition_edit;

static int64_t count_of(const lw_object *object, const char *pointer) {
    return lw_object_integer(object, pointer, 0);
}

static const lw_object *current_set(const rollout *self) {
    return self->current ? self->current->object : NULL;
}

static condition_edit put(const char *type, const char *status, const char *reason,
                          const char *message) {
    condition_edit edit = {type, PUT, status, reason, ""};
    snprintf(edit.message, sizeof edit.message, "%s", message);
    return edit;
}

static condition_edit availability(const rollout *self) {
    if (rollout_total(self, "/status/availableReplicas") >= self->least_available)
        return put("Available", "True", "MinimumReplicasAvailable",
                   "Deployment has minimum availability.");
    return put("Available", "False", "MinimumReplicasUnavailable",
               "Deployment does not have minimum availability.");
}

/* That of the current set, or else of any. */
static condition_edit replica_failure(const rollout *self) {
    const char *type = "ReplicaFailure";
    const lw_object *found = lw_object_condition(current_set(self), type);
    for (size_t i = 0; !found && i < self->count; i++)
        found = lw_object_condition(self->sets[i].object, type);
    if (!found)
        return (condition_edit){.type = type, .verdict = REMOVE};
    return put(type, lw_object_string(found, "/status", "True"),
               lw_object_string(found, "/reason", ""), lw_object_string(found, "/message", ""));
}

static bool is_new_revision(const rollout *self) {
    if (self->current)
        return annotated_number(self->deployment, REVISION_ANNOTATION) != self->revision;
    return count_of(self->deployment, "/status/observedGeneration") !=
           count_of(self->deployment, "/metadata/generation");
}

static bool has_advanced(const rollout *self) {
    const lw_object *before = lw_object_get(self->deployment, "/status");
    int64_t updated = count_of(current_set(self), "/status/replicas");
    int64_t updated_before = count_of(before, "/updatedReplicas");
    return updated > updated_before ||
           rollout_total(self, "/status/replicas") - updated <
               count_of(before, "/replicas") - updated_before ||
           rollout_total(self, "/status/readyReplicas") > count_of(before, "/readyReplicas") ||
           rollout_total(self, "/status/availableReplicas") >
               count_of(before, "/availableReplicas");
}

/* Timestamps count whole seconds, so the deadline is a second late rather than early. */
static int64_t deadline_after(const rollout *self, int64_t progress_ms) {
    int64_t seconds = count_of(self->deployment, "/spec/progressDeadlineSeconds");
    return progress_ms + (seconds + 1) * MILLISECONDS_PER_SECOND;
}

/* The message is a sentence about the current set, or about the Deployment if it has none. */
static condition_edit progress_that(const rollout *self, verdict verdict, const char *status,
                                    const char *reason, const char *predicate) {
    const lw_object *set = current_set(self);
    condition_edit edit = {PROGRESSING, verdict, status, reason, ""};
    snprintf(edit.message, sizeof edit.message, "%s \"%s\" %s.", set ? "ReplicaSet" : "Deployment",
             lw_object_name(set ? set : self->deployment), predicate);
    return edit;
}

static condition_edit progress_of_creation(set_creation creation) {
    if (creation.refusal) {
        condition_edit edit = {PROGRESSING, PUT, "False", "ReplicaSetCreateError", ""};
        snprintf(edit.message, sizeof edit.message, "Failed to create new replica set: %s",
                 lw_error_message(creation.refusal));
        return edit;
    }
    condition_edit edit = {PROGRESSING, PUT_ANEW, "True", "NewReplicaSetCreated", ""};
    snprintf(edit.message, sizeof edit.message, "Created new replica set \"%s\"",
             lw_object_name(creation.set));
    return edit;
}

static condition_edit progress(const rollout *self, set_creation creation, int64_t now_ms) {
    const lw_object *last = lw_object_condition(self->deployment, PROGRESSING);
    const char *reason = lw_object_string(last, "/reason", "");
    const condition_edit unchanged = {.type = PROGRESSING, .verdict = KEEP};

    if (lw_object_integer(self->deployment, "/spec/progressDeadlineSeconds", NO_DEADLINE) ==
        NO_DEADLINE)
        return (condition_edit){.type = PROGRESSING, .verdict = REMOVE};
    if (lw_object_is_being_deleted(self->deployment))
        return unchanged;
    if (deployment_is_paused(self->deployment))
        return same_text(reason, TIMED_OUT)
                   ? unchanged
                   : put(PROGRESSING, "Unknown", PAUSED, "Deployment is paused");
    if (creation.set || creation.refusal)
        return progress_of_creation(creation);
    if (rollout_is_complete(self))
        return progress_that(self, PUT, "True", COMPLETE, "has successfully progressed");

    /* After a rollout, scaling and the loss of a pod are no new one. */
    bool is_uniform =
        rollout_total(self, "/status/replicas") == count_of(current_set(self), "/status/replicas");
    if (same_text(reason, COMPLETE) && is_uniform && !is_new_revision(self))
        return unchanged;
    if (!last || is_new_revision(self) || has_advanced(self))
        return progress_that(self, PUT_ANEW, "True", "ReplicaSetUpdated", "is progressing");
    if (same_text(reason, PAUSED))
        return put(PROGRESSING, "Unknown", "DeploymentResumed", "Deployment is resumed");
    if (!same_text(reason, COMPLETE) &&
        now_ms >= deadline_after(self, lw_object_time_ms(last, "/lastUpdateTime", 0)))
        return progress_that(self, PUT, "False", TIMED_OUT, "has timed out progressing");
    return unchanged;
}

static void keep_if_same(condition_edit *edit, const lw_object *deployment) {
    const lw_object *last = lw_object_condition(deployment, edit->type);
    if (edit->verdict == PUT && text_at_equals(last, "/status", edit->status) &&
        text_at_equals(last, "/reason", edit->reason) &&
        text_at_equals(last, "/message", edit->message))
        edit->verdict = KEEP;
}

/* As in Kubernetes, a condition that changes moves to the end. */
static void edit_conditions(lw_draft *draft, const lw_object *deployment,
                            const condition_edit *edits, size_t count, int64_t now_ms) {
    const lw_object *conditions = lw_object_get(deployment, "/status/conditions");
    lw_draft_set(draft, "/status/conditions", "[]");
    for (size_t i = 0; i < lw_object_count(conditions); i++) {
        const lw_object *each = lw_object_item(conditions, i);
        bool is_kept = true;
        for (size_t j = 0; j < count; j++)
            is_kept &= edits[j].verdict == KEEP || !text_at_equals(each, "/type", edits[j].type);
        if (is_kept)
            lw_draft_set(draft, "/status/conditions/-", "%o", each);
    }
    for (const condition_edit *edit = edits; edit < edits + count; edit++) {
        if (edit->verdict != PUT && edit->verdict != PUT_ANEW)
            continue;
        const lw_object *last = lw_object_condition(deployment, edit->type);
        int64_t since = text_at_equals(last, "/status", edit->status)
                            ? lw_object_time_ms(last, "/lastTransitionTime", now_ms)
                            : now_ms;
        lw_draft_set(draft, "/status/conditions/-",
                     "{type: %s, status: %s, reason: %s, message: %s, lastUpdateTime: %t,"
                     " lastTransitionTime: %t}",
                     edit->type, edit->status, edit->reason, edit->message, now_ms, since);
    }
}

static void edit_counts(lw_draft *draft, const rollout *self) {
    int64_t available = rollout_total(self, "/status/availableReplicas");
    int64_t unavailable = -available;
    for (size_t i = 0; i < self->count; i++)
        unavailable += self->sets[i].size;

    status_set_count(draft, "/status/observedGeneration",
                     count_of(self->deployment, "/metadata/generation"));
    status_set_count(draft, "/status/replicas", rollout_total(self, "/status/replicas"));
    status_set_count(draft, "/status/updatedReplicas",
                     count_of(current_set(self), "/status/replicas"));
    status_set_count(draft, "/status/readyReplicas", rollout_total(self, "/status/readyReplicas"));
    status_set_count(draft, "/status/availableReplicas", available);
    status_set_count(draft, "/status/unavailableReplicas", unavailable > 0 ? unavailable : 0);
}

int64_t rollout_report(lw_draft *draft, const rollout *self, set_creation creation,
                       int64_t now_ms) {
    enum {
        AVAILABILITY,
        PROGRESS,
        FAILURE,
        EDIT_COUNT
    };
    condition_edit edits[EDIT_COUNT] = {
        [AVAILABILITY] = availability(self),
        [PROGRESS] = progress(self, creation, now_ms),
        [FAILURE] = replica_failure(self),
    };
    for (size_t i = 0; i < EDIT_COUNT; i++)
        keep_if_same(&edits[i], self->deployment);
    edit_conditions(draft, self->deployment, edits, EDIT_COUNT, now_ms);
    edit_counts(draft, self);

    if (creation.set || (current_set(self) && !lw_object_is_being_deleted(self->deployment)))
        draft_annotate_number(draft, REVISION_ANNOTATION, self->revision);

    /* A condition that is written brings another reconcile. */
    const lw_object *last = lw_object_condition(self->deployment, PROGRESSING);
    int64_t deadline = deadline_after(self, lw_object_time_ms(last, "/lastUpdateTime", 0));
    bool is_waiting = edits[PROGRESS].verdict == KEEP &&
                      !text_at_equals(last, "/reason", COMPLETE) &&
                      !text_at_equals(last, "/reason", PAUSED) && deadline > now_ms;
    return is_waiting ? deadline : LW_FOREVER;
}
