/* ControllerRevisions: the templates that a StatefulSet or a DaemonSet has had, in the form that
 * `kubectl rollout history` and `undo` read. */
#pragma once

#include "workloads/dependents.h"
#include "workloads/workload.h"

#define CONTROLLER_REVISIONS "apps/v1/controllerrevisions"

/* On a pod, it holds the name or the hash of the pod's revision. */
#define REVISION_LABEL "controller-revision-hash"

typedef struct revision_history {
    lw_snapshot *cached;
    lw_object *latest; /* holds the owner's template; it may be too new to be cached */
    int64_t collision_count;
} revision_history;

/* Claims the revisions of `owner`, and sees to it that its template has one with the highest
 * number. A new one gets its hash as `hash_label`. If `latest` is then NULL, end the reconcile.
 * Close it whatever the outcome. */
lw_error *revisions_open(revision_history *out, lw_context *ctx, const ownership *revisions,
                         const lw_object *owner, const char *hash_label);
void revisions_close(revision_history *history);

/* The revision of that name, or else the latest. */
const lw_object *revisions_find(const revision_history *history, const char *name);

/* Deletes the oldest beyond revisionHistoryLimit. The latest, the one in status.currentRevision and
 * those of `pods` stay, and do not count. */
lw_error *revisions_trim(lw_context *ctx, const control *self, const revision_history *history,
                         const lw_object *owner, pod_list pods);

/* It has one more member than the template that it was made from, "$patch". */
static inline const lw_object *revision_template(const lw_object *revision) {
    return lw_object_get(revision, "/data/spec/template");
}

static inline bool pod_has_revision(const lw_object *pod, const char *name_or_hash) {
    const char *label = lw_object_label(pod, REVISION_LABEL);
    return label && name_or_hash && same_text(label, name_or_hash);
}
