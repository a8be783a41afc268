/* Simulated nodes. No container runs: they only write what a kubelet would report.
 *
 *     node.c         registers node-1 to node-N and holds their Leases
 *     pods.c         acts on the pods that are bound to them
 *     behaviour.c    reads the annotation that says how a pod is to behave
 *     stage.c        decides from that and the time what state its containers are in
 *     pod_status.c   spells that state as a status
 *     addresses.c    hands out pod IPs
 *     volumes.c and load_balancers.c stand in for what a cloud would give such nodes
 *
 * Two controllers serve all the nodes, so a node costs neither a thread nor a watch. */
#pragma once

#include "support.h"

#define SIMULATED_LABEL "listwatch/simulated"

/* K for "node-K" from 1 to `node_count`, or else 0. */
int node_number(const char *name, int node_count);

/* False for a node that somebody else made, whatever its name. */
bool node_is_simulated(const lw_object *node);

/* node.c */
lw_error *nodes_register(lw_context *ctx, const control *shared);

/* pods.c */
lw_error *nodes_run_pods(lw_context *ctx, const control *shared);

/* These two do nothing unless there are simulated nodes. */
control_function simulated_volumes_run;
control_function simulated_load_balancers_run;
