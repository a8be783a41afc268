/* Which nodes a pod may run on, as far as labels and taints say. The scheduler and the DaemonSet
 * controller must agree on it. `spec` is a PodSpec: a pod's /spec, or /spec/template/spec. */
#pragma once

#include <listwatch/object.h>

/* Whether both the nodeSelector and the required node affinity accept `node`. */
bool placement_selects_node(const lw_object *spec, const lw_object *node);

/* Whether any term of a NodeSelector does, such as a volume's /spec/nodeAffinity/required. */
bool placement_terms_match(const lw_object *node_selector, const lw_object *node);

/* One NodeSelectorTerm. An empty one, and one that makes no sense, matches no node. */
bool placement_term_matches(const lw_object *term, const lw_object *node);

/* The one node that the required node affinity leaves open by name, as it does in a DaemonSet's
 * pods; or NULL. Borrowed from `spec`. */
const char *placement_only_node(const lw_object *spec);

/* These combine with `|`. */
enum {
    TAINT_NO_SCHEDULE = 1 << 0,
    TAINT_PREFER_NO_SCHEDULE = 1 << 1,
    TAINT_NO_EXECUTE = 1 << 2,
};

/* The first taint of `node` with one of `effects` that `spec` does not tolerate, or NULL. */
const lw_object *placement_untolerated_taint(const lw_object *spec, const lw_object *node,
                                             int effects);

/* Whether any toleration of `spec` covers a taint with this key, value and effect. */
bool placement_tolerates(const lw_object *spec, const char *key, const char *value,
                         const char *effect);

/* Likewise for a taint as a node lists it. */
bool placement_tolerates_taint(const lw_object *spec, const lw_object *taint);
