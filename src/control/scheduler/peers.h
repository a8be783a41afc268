/* Rules about other pods: pod affinity, anti-affinity and topology spread.
 *
 * Each rule is about a group: the pods that a selector picks. A group knows how many of them each
 * node has, and which classes belong to it, so placing a pod matches no selector and visits no
 * other pod. topology.h applies the rules. */
#pragma once

#include "scheduler/model.h"

typedef enum rule_kind {
    RULE_AFFINITY,
    RULE_ANTI_AFFINITY,
    RULE_SPREAD,
    RULE_PREFERENCE, /* preferred affinity, or with a negative weight preferred anti-affinity */
    RULE_SOFT_SPREAD,
} rule_kind;

struct peer_rule {
    rule_kind kind;
    peer_group *group;
    const lw_object *term; /* the PodAffinityTerm or TopologySpreadConstraint */
    int64_t weight;
};

/* One node's part of a group. */
typedef struct peer_tally {
    int32_t members;
    int32_t opponents; /* pods whose required anti-affinity is about the group */
    int32_t domain;    /* kept by topology.c */
} peer_tally;

struct peer_group {
    char *signature;
    lw_object *definition; /* {namespaces, selector, topologyKey, countsTerminating} */
    lw_selector *selector; /* NULL picks nothing */
    size_t rule_count;
    LIST_ENTRY(peer_group) in_model;
    LIST_HEAD(, peer_membership) memberships;

    peer_tally *tallies; /* by node index */
    size_t opponent_count;
    int64_t changed_at;
    int64_t domains_made_at;
};

struct peer_membership {
    pod_class *class;
    peer_group *group;
    LIST_ENTRY(peer_membership) in_class;
    LIST_ENTRY(peer_membership) in_group;
};

/* For model.c. A class joins before any of its pods is placed, and leaves after the last is gone,
 * even if it failed to join. */
lw_error *peers_join(model *self, pod_class *class);
void peers_leave(model *self, pod_class *class);
void peers_count(model *self, const pod_class *class, const model_node *node, int change);
lw_error *peers_grow(model *self, size_t slot_count);

bool peers_include(const peer_group *group, const pod_class *class);

/* Whether a hard rule of `class`, or one against it, may judge otherwise than it did at `time`. */
bool peers_changed_since(const model *self, const pod_class *class, int64_t time);
