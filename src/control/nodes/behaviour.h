/* How a pod is to behave on a simulated node, as in `listwatch/simulate: slow=5s,failed=3`. */
#pragma once

#include <listwatch/object.h>

#define BEHAVIOUR_ANNOTATION "listwatch/simulate"

typedef enum pod_outcome {
    OUTCOME_RUNNING,
    OUTCOME_UNREADY,
    OUTCOME_SUCCEEDED,
    OUTCOME_FAILED,
    OUTCOME_EVICTED,
} pod_outcome;

typedef struct behaviour {
    int64_t start_ms; /* how long the containers take to start */
    int64_t after_ms; /* how long they then run well */
    pod_outcome outcome;
    int exit_code;   /* of OUTCOME_FAILED */
    int64_t stop_ms; /* how long they take to stop once the pod is deleted */
} behaviour;

/* After an error, which names the fault, `*out` is the pod's default. */
lw_error *behaviour_of_pod(behaviour *out, const lw_object *pod);
