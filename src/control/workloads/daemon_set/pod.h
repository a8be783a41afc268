/* A DaemonSet's pods. Nothing here writes. */
#pragma once

#include <listwatch/listwatch.h>

/* What all its pods of the revision `hash` have in common, with the tolerations that every daemon
 * gets. */
lw_error *daemon_set_prototype(lw_object **out, const lw_object *set, const char *hash);

/* A copy that the scheduler can put on that node only. */
lw_error *daemon_set_pod(lw_object **out, const lw_object *prototype, const char *node_name);

/* The node that a pod is on, or is meant for; or "". */
const char *daemon_set_node_of(const lw_object *pod);
