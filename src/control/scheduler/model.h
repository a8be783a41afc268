/* The cluster as the scheduler sees it: nodes, and the pods that are on them or on their way there,
 * digested into plain numbers. It does no I/O and takes no lock.
 *
 * Time is a counter of changes, `model.now`. Whatever might let a waiting pod in is stamped with
 * it, so that "could anything since the last try help?" is cheap to answer. */
#pragma once

#include "scheduler/name_tree.h"

#include <listwatch/listwatch.h>
#include <sys/queue.h>

typedef struct model_node model_node;
typedef struct model_pod model_pod;
typedef struct pod_class pod_class;
typedef struct peer_group peer_group;
typedef struct peer_rule peer_rule;
typedef struct peer_membership peer_membership;

/* The resources that nearly every node has. The rest are called extended here. */
enum {
    BASIC_CPU,
    BASIC_MEMORY,
    BASIC_STORAGE,
    BASIC_PODS,
    BASIC_COUNT,
};

extern const char *const basic_resource_names[BASIC_COUNT];

enum {
    FAMILY_COUNT = 256,
    VERDICT_TABLE_COUNT = 64,
};

/* Any number of requests add up in it without overflow. */
typedef __int128 resource_sum;

struct model_node {
    char *name;
    lw_object *object; /* NULL while only pods name it */
    size_t index;      /* in model.slots */

    bool is_plain; /* ready and schedulable, with no taint */
    int64_t allocatable[BASIC_COUNT];
    resource_sum requested[BASIC_COUNT];
    double load; /* the mean share of cpu, memory and pods that is requested */
    size_t claim_count;
    LIST_HEAD(, model_pod) special_pods; /* those with host ports or extended resources */
    uint32_t family_sizes[FAMILY_COUNT];

    int64_t improved_at; /* when it last changed, or a pod left it */
    TAILQ_ENTRY(model_node) by_improvement;
};

TAILQ_HEAD(pod_line, model_pod);

/* The pods that have equal needs. */
struct pod_class {
    char *signature;
    lw_object *needs; /* see needs.h */
    size_t pod_count;
    int64_t born_at; /* tells classes apart */
    LIST_ENTRY(pod_class) in_model;

    const lw_object *spec;
    const lw_object *ports;
    const lw_object *claims;
    int32_t priority;
    int64_t requests[BASIC_COUNT];
    bool has_extended_requests;
    bool has_node_terms; /* a nodeSelector or node affinity */
    size_t family;       /* a hash of the controller, or 0 without one */

    LIST_HEAD(, model_pod) placed;

    /* Kept by peers.c. */
    peer_rule *rules;
    size_t rule_count;
    LIST_HEAD(, peer_membership) memberships;

    /* Kept by agenda.c. Each line is oldest first. */
    struct pod_line refused; /* waiting, and told why */
    struct pod_line untried; /* waiting, and not told yet */
    bool is_parked;
    TAILQ_ENTRY(pod_class) in_parked;
    int64_t refused_at; /* when it last fitted nowhere, or 0 if that says nothing any more */
};

/* agenda.h draws how these follow each other. */
typedef enum pod_stage {
    STAGE_IDLE,
    STAGE_UNTRIED,
    STAGE_REFUSED,
    STAGE_ASSUMED,
    STAGE_BINDING,
    STAGE_BACKING_OFF,
    STAGE_IN_DOUBT,
    STAGE_INHERITED,
    STAGE_COUNT,
} pod_stage;

struct model_pod {
    char *key;
    lw_object *object;
    pod_class *class;
    model_node *node; /* where it is bound or assumed, or NULL */
    LIST_ENTRY(model_pod) in_placed;
    LIST_ENTRY(model_pod) in_special;

    /* Kept by agenda.c. */
    pod_stage stage;
    TAILQ_ENTRY(model_pod) in_line;
    lw_object *refusal; /* a string that says why it fits nowhere */
};

/* What a node's labels, taints and conditions mean for one class, whatever runs there. */
typedef struct node_verdict {
    bool is_known;
    bool is_selected;
    bool is_tainted;
    bool is_cordoned;
    bool is_unready;
    int32_t discouraging_taints;
    int32_t preference;
} node_verdict;

/* Verdicts by node index, for a class that was scheduled lately. */
typedef struct verdict_table {
    int64_t class_born_at;
    int64_t made_at;
    node_verdict *verdicts;
} verdict_table;

typedef struct model {
    int64_t now;
    int64_t nodes_changed_at;
    int64_t volumes_changed_at;
    int64_t eased_at; /* the latest change of any kind that could let a pod in */

    name_tree nodes;
    size_t node_count;  /* of those that exist */
    model_node **slots; /* NULL where free */
    size_t slot_count;
    size_t next_slot;                  /* where the next search begins */
    TAILQ_HEAD(, model_node) improved; /* those that exist, latest first */

    name_tree pods;
    name_tree classes;
    LIST_HEAD(, pod_class) all_classes;
    name_tree groups;
    LIST_HEAD(, peer_group) all_groups;
    verdict_table tables[VERDICT_TABLE_COUNT];

    /* Borrowed. They are read only for pods that have claims. */
    lw_informer *claims;
    lw_informer *volumes;
    lw_informer *csi_nodes;
} model;

void model_init(model *self);

/* After any error, a model is fit only for this. */
void model_destroy(model *self);

/* `object` is NULL once the node is deleted. Its pods are still counted, in case it returns. */
lw_error *model_set_node(model *self, const char *name, const lw_object *object);

/* Adds or updates a pod, and puts it on the node that its spec names, if any. */
lw_error *model_set_pod(model_pod **out, model *self, const char *key, const lw_object *object);
void model_remove_pod(model *self, model_pod *pod);

/* Moves a pod to `node`, or with NULL to none. */
void model_place(model *self, model_pod *pod, model_node *node);

/* Gives the time of a change that could let a pod in. */
int64_t model_note_easing(model *self);

bool model_is_basic_resource(const char *name);
