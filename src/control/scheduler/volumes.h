/* Where a pod's PersistentVolumeClaims let it run. The scheduler binds no claim and provisions
 * nothing. So a claim that is not bound admits only simulated nodes, which mount nothing anyway. */
#pragma once

#include "scheduler/model.h"

typedef struct volume_survey {
    const model *cluster;
    lw_object **volumes; /* those of the bound claims */
    size_t count;
    bool has_unbound_claim;
    lw_object *obstacle; /* a string, if no node will do */
} volume_survey;

/* `*out` is to be freed even after an error. */
lw_error *volume_survey_new(volume_survey *out, const model *cluster, const pod_class *class);
void volume_survey_free(volume_survey *self);

/* Why the volumes exclude `node`, or NULL. */
const char *volume_objection(const volume_survey *self, const model_node *node);
