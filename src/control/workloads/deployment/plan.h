/* The next step of a Deployment, as a size for each of its ReplicaSets. Nothing here writes. */
#pragma once

#include <listwatch/listwatch.h>

#define TEMPLATE_HASH_LABEL "pod-template-hash"
#define REVISION_ANNOTATION "deployment.kubernetes.io/revision"

/* The Deployment's replicas, and those plus its surge, when a set was last sized. */
#define DESIRED_REPLICAS_ANNOTATION "deployment.kubernetes.io/desired-replicas"
#define MAX_REPLICAS_ANNOTATION "deployment.kubernetes.io/max-replicas"

typedef struct rollout_set {
    const lw_object *object; /* NULL for a current set that is yet to be created */
    int64_t size;            /* its replicas, until a plan changes them */
    bool is_expired;         /* beyond the revisionHistoryLimit */
} rollout_set;

typedef struct rollout {
    const lw_object *deployment;
    int64_t wanted;
    int64_t surge;
    int64_t least_available;

    rollout_set *sets; /* oldest first */
    size_t count;
    rollout_set *current; /* the one with the Deployment's template, or NULL */
    int64_t revision;     /* that the current set is to have */

    bool has_resized; /* the plan follows a change of spec.replicas */
} rollout;

/* Borrows the objects. Release it whatever the outcome. */
lw_error *rollout_survey(rollout *self, const lw_object *deployment, const lw_snapshot *sets);
void rollout_release(rollout *self);

/* `old_pods_remain` counts terminating pods too, and matters only to the Recreate strategy. */
void rollout_plan(rollout *self, bool old_pods_remain);

/* Whether the old sets, by their own account, have no pods and will make none. */
bool rollout_old_sets_are_empty(const rollout *self);

/* Whether all the pods that are wanted are current and available, and there is no other. */
bool rollout_is_complete(const rollout *self);

/* The sum over all sets of a count such as "/status/readyReplicas". */
int64_t rollout_total(const rollout *self, const char *pointer);

bool deployment_recreates(const lw_object *deployment);
bool deployment_is_paused(const lw_object *deployment);

/* Whether the two have the same template, but for the hash label. */
lw_error *deployment_has_template_of(bool *out, const lw_object *deployment, const lw_object *set);

/* 0 if it is absent, or no number that a controller would write. */
int64_t annotated_number(const lw_object *object, const char *annotation);
