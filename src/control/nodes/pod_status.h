#pragma once

#include "nodes/stage.h"

/* `pod` with the status that a kubelet would report at that stage. What already holds keeps its
 * time, so `*out != pod` says that a write is due. `pod_ip` may be NULL. */
lw_error *pod_at_stage(lw_object **out, const lw_object *pod, const stage *at, const char *host_ip,
                       const char *pod_ip);
