/* The filter for all that can be judged from one node and the pods on it. */
#pragma once

#include "scheduler/model.h"
#include "scheduler/objections.h"

/* These two add their reasons to `why`, which may be NULL. */
bool fit_is_allowed(objections *why, const pod_class *class, const model_node *node,
                    const node_verdict *verdict);
bool fit_has_room(objections *why, const pod_class *class, const model_node *node);
