/* The controllers that tidy up after deletions, and those that see a new namespace or node in. */
#pragma once

#include "control.h"

control_function garbage_collector_run;
control_function namespace_controller_run;
control_function service_account_controller_run;
control_function pod_collector_run;
control_function volume_protection_run;
control_function node_lifecycle_run;

/* What node_lifecycle_run() does to each node. Simulated nodes do it for themselves. */
lw_error *node_lift_readiness_taints(lw_context *ctx, const control *shared, const lw_object *node);
