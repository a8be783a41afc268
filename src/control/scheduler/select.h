/* Filters and scores the nodes for the next pod of a class. */
#pragma once

#include "scheduler/model.h"

/* Gives the best node, or NULL if the pod fits nowhere. In that case `refusal`, unless it is NULL,
 * gets a string that says why. */
lw_error *select_node(model_node **out, lw_object **refusal, model *cluster,
                      const pod_class *class);

/* False if nothing since `class->refused_at` can have made room. It visits only the nodes that
 * have improved since then. */
bool select_is_worth_retrying(const model *cluster, const pod_class *class);
