#include "scheduler/select.h"

#include "placement.h"
#include "scheduler/fit.h"
#include "scheduler/needs.h"
#include "scheduler/peers.h"
#include "scheduler/topology.h"
#include "scheduler/verdict.h"
#include "scheduler/volumes.h"

enum {
    /* A pod with no preferences takes the best of this many, so its cost does not grow with the
     * cluster. Each search goes on where the last one ended. */
    ENOUGH_CANDIDATES = 100,
};

/* A pod of the same controller weighs as much as this share of a node. */
static const double SIBLING_LOAD = 0.25;

typedef struct search {
    model *cluster;
    const pod_class *class;
    node_verdict *verdicts;
    topology_survey topology;
    volume_survey volumes;
} search;

/* Less is better, and a member counts only where all before it tie. */
typedef struct score {
    int64_t discouraging_taints;
    int64_t node_aversion;
    int64_t pod_aversion;
    int64_t crowding;
    double load;
} score;

static bool passes_filters(objections *why, const search *self, const model_node *node) {
    const node_verdict *verdict = verdict_on(self->verdicts, self->class, node);
    if (!fit_is_allowed(why, self->class, node, verdict) || !fit_has_room(why, self->class, node))
        return false;
    const char *reason = volume_objection(&self->volumes, node);
    if (!reason)
        reason = topology_objection(&self->topology, node);
    return !reason || objections_add(why, "%s", reason);
}

static score score_node(const search *self, const model_node *node) {
    const node_verdict *verdict = verdict_on(self->verdicts, self->class, node);
    return (score){
        .discouraging_taints = verdict->discouraging_taints,
        .node_aversion = -verdict->preference,
        .pod_aversion = -topology_attraction(&self->topology, node),
        .crowding = topology_crowding(&self->topology, node),
        .load = node->load + SIBLING_LOAD * node->family_sizes[self->class->family],
    };
}

static bool is_better(const score *a, const score *b) {
    if (a->discouraging_taints != b->discouraging_taints)
        return a->discouraging_taints < b->discouraging_taints;
    if (a->node_aversion != b->node_aversion)
        return a->node_aversion < b->node_aversion;
    if (a->pod_aversion != b->pod_aversion)
        return a->pod_aversion < b->pod_aversion;
    if (a->crowding != b->crowding)
        return a->crowding < b->crowding;
    return a->load < b->load;
}

static model_node *find_best(const search *self) {
    model *cluster = self->cluster;
    bool has_preferences =
        self->class->rule_count > 0 ||
        lw_object_has(self->class->spec, "/affinity/nodeAffinity" PREFERRED_TERMS);
    size_t wanted = has_preferences ? SIZE_MAX : ENOUGH_CANDIDATES;
    model_node *best = NULL;
    score best_score = {0};
    for (size_t left = cluster->slot_count; left > 0 && wanted > 0; left--) {
        model_node *node = cluster->slots[cluster->next_slot];
        if (++cluster->next_slot == cluster->slot_count)
            cluster->next_slot = 0;
        if (!node || !node->object || !passes_filters(NULL, self, node))
            continue;
        score candidate = score_node(self, node);
        wanted -= candidate.discouraging_taints == 0;
        if (!best || is_better(&candidate, &best_score)) {
            best = node;
            best_score = candidate;
        }
    }
    return best;
}

/* Each pod of a DaemonSet is a class of its own, and must not cost a look at every node. */
static model_node *find_node(const search *self) {
    const char *name = placement_only_node(self->class->spec);
    if (!name)
        return find_best(self);
    model_node *node = name_tree_find(&self->cluster->nodes, name);
    return node && node->object && passes_filters(NULL, self, node) ? node : NULL;
}

static lw_error *explain(lw_object **out, const search *self) {
    objections why = {0};
    const model_node *node = NULL;
    TAILQ_FOREACH(node, &self->cluster->improved, by_improvement)
        passes_filters(&why, self, node);
    return objections_summary(out, &why, self->cluster->node_count);
}

lw_error *select_node(model_node **out, lw_object **refusal, model *cluster,
                      const pod_class *class) {
    *out = NULL;
    const char *unsupported = lw_object_string(class->needs, "/unsupported", NULL);
    if (unsupported && !refusal)
        return NULL;
    if (unsupported)
        return objections_of_pod(refusal, cluster->node_count,
                                 "the pod uses %s, which is not supported by this scheduler",
                                 unsupported);

    search self = {cluster, class};
    lw_error *err = volume_survey_new(&self.volumes, cluster, class);
    if (!err && self.volumes.obstacle && refusal)
        *refusal = lw_object_ref(self.volumes.obstacle);
    if (!err && !self.volumes.obstacle) {
        err = verdicts_for(&self.verdicts, cluster, class);
        if (!err)
            err = topology_survey_new(&self.topology, cluster, class, self.verdicts);
        if (!err)
            *out = find_node(&self);
        if (!err && !*out && refusal)
            err = explain(refusal, &self);
    }
    topology_survey_free(&self.topology);
    volume_survey_free(&self.volumes);
    return err;
}

static bool would_take(const model_node *node, const pod_class *class) {
    if (!fit_has_room(NULL, class, node))
        return false;
    node_verdict verdict = verdict_work_out(class, node);
    return fit_is_allowed(NULL, class, node, &verdict);
}

bool select_is_worth_retrying(const model *cluster, const pod_class *class) {
    int64_t since = class->refused_at;
    if (since == 0 || peers_changed_since(cluster, class, since) ||
        (cluster->volumes_changed_at > since && lw_object_count(class->claims) > 0))
        return true;
    const model_node *node = TAILQ_FIRST(&cluster->improved);
    for (; node && node->improved_at > since; node = TAILQ_NEXT(node, by_improvement)) {
        if (would_take(node, class))
            return true;
    }
    return false;
}
