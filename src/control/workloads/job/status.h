#pragma once

#include "workloads/job/verdict.h"

/* The Job with a status that the server's validation accepts, or another reference to the same
 * object if nothing changes. */
lw_error *job_with_status(lw_object **out, const job_tally *tally, const job_verdict *verdict,
                          int64_t now_ms);
