#pragma once

#include "scheduler/model.h"

/* The table in which verdict_on() remembers its answers for `class`. It serves until the model's
 * nodes change, or another class asks. */
lw_error *verdicts_for(node_verdict **out, model *self, const pod_class *class);

node_verdict verdict_work_out(const pod_class *class, const model_node *node);

/* `node` must exist. */
static inline const node_verdict *verdict_on(node_verdict *table, const pod_class *class,
                                             const model_node *node) {
    if (!table[node->index].is_known)
        table[node->index] = verdict_work_out(class, node);
    return &table[node->index];
}
