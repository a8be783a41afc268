/* Where a pod's containers stand at some moment. It follows from the pod alone, whose status holds
 * every time that matters, so a restart interrupts nothing. */
#pragma once

#include "nodes/behaviour.h"

typedef enum stage_type {
    STAGE_STARTING,
    STAGE_RUNNING,
    STAGE_CRASHING, /* they exit, and are started again after a back-off */
    STAGE_ENDED,
} stage_type;

typedef struct stage {
    stage_type type;
    int64_t now_ms;
    int64_t next_ms; /* when time alone will change it, or LW_FOREVER */

    bool is_ready;      /* STAGE_RUNNING */
    bool crashes_again; /* STAGE_CRASHING */
    int exit_code;      /* of the last two */

    /* If the node ended the pod; or NULL. */
    const char *reason;
    const char *message;
} stage;

/* For a pod that has not ended. */
stage stage_of_pod(const lw_object *pod, const behaviour *wanted, int64_t now_ms);

/* For one that is being deleted: when its containers will have stopped, and how they do. */
int64_t stage_stop_time_ms(const lw_object *pod, const behaviour *wanted);
stage stage_stopped(int64_t now_ms);
