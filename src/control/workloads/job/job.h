#pragma once

#include "control.h"

#define JOBS "batch/v1/jobs"

/* Runs each Job's pods to completion, and deletes the Job when its time to live is over. */
control_function job_run;
