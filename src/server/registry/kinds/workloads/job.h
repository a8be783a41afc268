/* The parts of a Job's rules that lie in several files, or that CronJob needs too. */
#pragma once

#include "registry/kinds/workloads/workload.h"

/* The defaults that a job gets even as a template. */
extern const default_rule job_template_defaults[];

/* job_checks.c: all but the selector, so that it serves for a template too. */
void check_job_spec(causes *found, const field_path *path, const json *spec);
void check_job_update(causes *found, const json *job, const json *old);

/* How many indexes a list such as 1,3-5 holds; negative unless they rise and stay below `end`. */
int64_t count_indexes(const char *list, int64_t end);

/* job_status.c */
void check_job_status(causes *found, const json *job, const json *old);

static inline bool job_is_indexed(const json *spec) {
    return text_at_is(spec, "completionMode", "Indexed");
}

#define INDEXES_ADVICE "must be rising indexes below spec.completions, such as 1,3-5"
