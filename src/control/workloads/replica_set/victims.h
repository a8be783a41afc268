/* Which pods a ReplicaSet gives up first. Nothing here writes. */
#pragma once

#include "workloads/workload.h"

/* Puts the pods of `set` that are least missed first. `relatives` are those and any others of the
 * same application; they say which nodes are crowded. */
lw_error *victims_sort(pod_list pods, pod_list relatives, const lw_object *set, int64_t now_ms);
