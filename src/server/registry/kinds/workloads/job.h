/* The parts of a Job's rules that lie in several files, or that CronJob needs too. */
#pragma once

#include "registry/kinds/workloads/workload.h"

/* The defaults that a job gets even as a template. */
extern const default_rule job_template_defaults[];
