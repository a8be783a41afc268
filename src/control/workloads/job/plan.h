/* A Job's next step. Nothing here writes. */
#pragma once

#include "workloads/job/verdict.h"

typedef struct job_opening {
    int64_t index;                /* or NO_INDEX */
    const lw_object *predecessor; /* a failed pod, kept until it has handed down its failures */
} job_opening;

/* The pods are borrowed. Nothing may be done to them until `job`'s status is stored. */
typedef struct job_plan {
    lw_object *job;        /* with its new status; the same object if that is no different */
    failure_streak streak; /* to be remembered */
    int64_t wake_ms;       /* when time alone changes something, or LW_FOREVER */

    pod_list releases;    /* lose the finalizer */
    pod_list withdrawals; /* likewise, but only if they are as they were: not yet ended */
    pod_list deletions;   /* after those two */
    pod_list enrolments;  /* get the finalizer: adopted, or withdrawn and then not deleted */
    job_opening openings[MOST_CREATIONS];
    size_t opening_count;
} job_plan;

/* For a Job that has not finished. Clear the plan whatever the outcome. */
lw_error *job_plan_make(job_plan *out, const lw_object *job, pod_list pods, failure_streak streak,
                        int64_t now_ms);
void job_plan_clear(job_plan *plan);
