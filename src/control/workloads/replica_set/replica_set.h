#pragma once

#include "control.h"

#define REPLICA_SETS "apps/v1/replicasets"

/* Keeps each ReplicaSet at its number of pods. */
control_function replica_set_run;

/* Of a ReplicaSet or a Deployment. */
static inline int64_t replicas_wanted(const lw_object *object) {
    return lw_object_integer(object, "/spec/replicas", 1);
}
