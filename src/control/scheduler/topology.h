/* Applies the rules of peers.h. A domain is the nodes that have one value of a topology key. */
#pragma once

#include "scheduler/model.h"

typedef struct domain_check domain_check;

/* The counts by domain that bear on one class. It serves until the model changes. */
typedef struct topology_survey {
    domain_check *checks;
    size_t count;
} topology_survey;

/* `*out` is to be freed even after an error. `verdicts` is from verdicts_for(). */
lw_error *topology_survey_new(topology_survey *out, model *cluster, const pod_class *class,
                              node_verdict *verdicts);
void topology_survey_free(topology_survey *self);

/* Why a hard rule excludes `node`, or NULL. */
const char *topology_objection(const topology_survey *self, const model_node *node);

/* How well `node` meets the preferred affinities. More is better. */
int64_t topology_attraction(const topology_survey *self, const model_node *node);

/* How many peers the soft spread constraints find in the domains of `node`. Fewer is better. */
int64_t topology_crowding(const topology_survey *self, const model_node *node);
