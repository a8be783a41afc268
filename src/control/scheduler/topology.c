#include "scheduler/topology.h"

#include "scheduler/peers.h"
#include "scheduler/verdict.h"
#include "support.h"

#include <stdlib.h>

enum {
    NO_DOMAIN = -1,
};

struct domain_check {
    const peer_rule *rule; /* NULL for other pods' anti-affinity against the class */
    const peer_group *group;
    int32_t *counts; /* by domain */
    int64_t limit;   /* for affinity the least count that will do, for spread the greatest */
};

typedef struct labelled_node {
    const char *value;
    size_t index;
} labelled_node;

static int compare_values(const void *a, const void *b) {
    return strcmp(((const labelled_node *)a)->value, ((const labelled_node *)b)->value);
}

/* Numbers the domains from 0, so there are never more of them than slots. */
static lw_error *number_domains(peer_group *group, const model *cluster) {
    if (group->domains_made_at >= cluster->nodes_changed_at)
        return NULL;
    labelled_node *nodes = calloc(cluster->slot_count + 1, sizeof *nodes);
    if (!nodes)
        return out_of_memory();
    const char *key = lw_object_string(group->definition, "/topologyKey", "");
    size_t count = 0;
    for (size_t i = 0; i < cluster->slot_count; i++) {
        const model_node *node = cluster->slots[i];
        const char *value = node ? lw_object_label(node->object, key) : NULL;
        if (value)
            nodes[count++] = (labelled_node){value, i};
        group->tallies[i].domain = NO_DOMAIN;
    }
    qsort(nodes, count, sizeof *nodes, compare_values);
    int32_t domain = 0;
    for (size_t i = 0; i < count; i++) {
        domain += i > 0 && !same_text(nodes[i].value, nodes[i - 1].value);
        group->tallies[nodes[i].index].domain = domain;
    }
    group->domains_made_at = cluster->now;
    free(nodes);
    return NULL;
}

static lw_error *add_check(topology_survey *self, const model *cluster, const peer_rule *rule,
                           peer_group *group) {
    domain_check *checks = reallocarray(self->checks, self->count + 1, sizeof *checks);
    if (!checks)
        return out_of_memory();
    self->checks = checks;
    int32_t *counts = calloc(cluster->slot_count + 1, sizeof *counts);
    checks[self->count++] = (domain_check){rule, group, counts};
    return counts ? number_domains(group, cluster) : out_of_memory();
}

static bool is_of_kind(const domain_check *check, rule_kind kind) {
    return check->rule && check->rule->kind == kind;
}

static bool is_spread(const domain_check *check) {
    return is_of_kind(check, RULE_SPREAD) || is_of_kind(check, RULE_SOFT_SPREAD);
}

/* Returns the sum of all domains. */
static int64_t count_everywhere(domain_check *check, const model *cluster) {
    int64_t total = 0;
    const model_node *node = NULL;
    TAILQ_FOREACH(node, &cluster->improved, by_improvement) {
        const peer_tally *tally = &check->group->tallies[node->index];
        if (tally->domain == NO_DOMAIN)
            continue;
        int32_t count = check->rule ? tally->members : tally->opponents;
        check->counts[tally->domain] += count;
        total += count;
    }
    return total;
}

static bool has_all_keys(const topology_survey *self, rule_kind kind, const model_node *node) {
    for (size_t i = 0; i < self->count; i++) {
        const domain_check *check = &self->checks[i];
        if (is_of_kind(check, kind) && check->group->tallies[node->index].domain == NO_DOMAIN)
            return false;
    }
    return true;
}

static bool honours(const lw_object *term, const char *policy, const char *otherwise) {
    return same_text(lw_object_string(term, policy, otherwise), "Honor");
}

/* Spread counts only on the nodes that its policies leave to the pod. */
static lw_error *count_for_spread(const topology_survey *self, domain_check *check,
                                  const model *cluster, const pod_class *class,
                                  node_verdict *verdicts) {
    bool *is_eligible = calloc(cluster->slot_count + 1, sizeof *is_eligible);
    if (!is_eligible)
        return out_of_memory();
    const lw_object *term = check->rule->term;
    bool honours_affinity = honours(term, "/nodeAffinityPolicy", "Honor");
    bool honours_taints = honours(term, "/nodeTaintsPolicy", "Ignore");
    const model_node *node = NULL;
    TAILQ_FOREACH(node, &cluster->improved, by_improvement) {
        const node_verdict *verdict = verdict_on(verdicts, class, node);
        if ((honours_affinity && !verdict->is_selected) ||
            (honours_taints && verdict->is_tainted) || !has_all_keys(self, check->rule->kind, node))
            continue;
        const peer_tally *tally = &check->group->tallies[node->index];
        check->counts[tally->domain] += tally->members;
        is_eligible[tally->domain] = true;
    }

    int64_t domain_count = 0;
    int64_t least = INT32_MAX;
    for (size_t domain = 0; domain < cluster->slot_count; domain++) {
        domain_count += is_eligible[domain];
        if (is_eligible[domain] && check->counts[domain] < least)
            least = check->counts[domain];
    }
    if (domain_count < lw_object_integer(term, "/minDomains", 1))
        least = 0;
    check->limit =
        least + lw_object_integer(term, "/maxSkew", 1) - peers_include(check->group, class);
    free(is_eligible);
    return NULL;
}

static lw_error *count_all(topology_survey *self, const model *cluster, const pod_class *class,
                           node_verdict *verdicts) {
    /* Pods that want to be with their own kind could never begin, so the first may go anywhere. */
    bool is_first_of_its_kind = true;
    lw_error *err = NULL;
    for (size_t i = 0; !err && i < self->count; i++) {
        domain_check *check = &self->checks[i];
        if (is_spread(check)) {
            err = count_for_spread(self, check, cluster, class, verdicts);
            continue;
        }
        int64_t total = count_everywhere(check, cluster);
        if (is_of_kind(check, RULE_AFFINITY) && (total > 0 || !peers_include(check->group, class)))
            is_first_of_its_kind = false;
    }
    for (size_t i = 0; i < self->count; i++) {
        if (is_of_kind(&self->checks[i], RULE_AFFINITY))
            self->checks[i].limit = is_first_of_its_kind ? 0 : 1;
    }
    return err;
}

lw_error *topology_survey_new(topology_survey *out, model *cluster, const pod_class *class,
                              node_verdict *verdicts) {
    *out = (topology_survey){0};
    lw_error *err = NULL;
    for (size_t i = 0; !err && i < class->rule_count; i++)
        err = add_check(out, cluster, &class->rules[i], class->rules[i].group);
    const peer_membership *membership = NULL;
    LIST_FOREACH(membership, &class->memberships, in_class) {
        if (!err && membership->group->opponent_count > 0)
            err = add_check(out, cluster, NULL, membership->group);
    }
    return err ? err : count_all(out, cluster, class, verdicts);
}

void topology_survey_free(topology_survey *self) {
    for (size_t i = 0; i < self->count; i++)
        free(self->checks[i].counts);
    free(self->checks);
}

/* `otherwise` is the answer for a node without the topology key. */
static int64_t count_around(const domain_check *check, const model_node *node, int64_t otherwise) {
    int32_t domain = check->group->tallies[node->index].domain;
    return domain == NO_DOMAIN ? otherwise : check->counts[domain];
}

static const char *objection_of(const domain_check *check, const model_node *node) {
    int64_t count = count_around(check, node, -1);
    if (!check->rule && count > 0)
        return "node(s) didn't satisfy existing pods anti-affinity rules";
    if (is_of_kind(check, RULE_AFFINITY) && count < check->limit)
        return "node(s) didn't match pod affinity rules";
    if (is_of_kind(check, RULE_ANTI_AFFINITY) && count > 0)
        return "node(s) didn't match pod anti-affinity rules";
    if (is_of_kind(check, RULE_SPREAD) && count < 0)
        return "node(s) didn't match pod topology spread constraints (missing required label)";
    if (is_of_kind(check, RULE_SPREAD) && count > check->limit)
        return "node(s) didn't match pod topology spread constraints";
    return NULL;
}

const char *topology_objection(const topology_survey *self, const model_node *node) {
    const char *objection = NULL;
    for (size_t i = 0; !objection && i < self->count; i++)
        objection = objection_of(&self->checks[i], node);
    return objection;
}

int64_t topology_attraction(const topology_survey *self, const model_node *node) {
    int64_t sum = 0;
    for (size_t i = 0; i < self->count; i++) {
        const domain_check *check = &self->checks[i];
        if (is_of_kind(check, RULE_PREFERENCE))
            sum += check->rule->weight * count_around(check, node, 0);
    }
    return sum;
}

int64_t topology_crowding(const topology_survey *self, const model_node *node) {
    int64_t sum = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (is_of_kind(&self->checks[i], RULE_SOFT_SPREAD))
            sum += count_around(&self->checks[i], node, INT32_MAX);
    }
    return sum;
}
