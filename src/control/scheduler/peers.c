#include "scheduler/peers.h"

#include "scheduler/needs.h"
#include "support.h"

#include <stdlib.h>

static bool covers_namespace(const peer_group *group, const char *name) {
    const lw_object *namespaces = lw_object_get(group->definition, "/namespaces");
    for (size_t i = 0; i < lw_object_count(namespaces); i++) {
        if (same_text(lw_object_string(lw_object_item(namespaces, i), "", ""), name))
            return true;
    }
    return !namespaces;
}

bool peers_include(const peer_group *group, const pod_class *class) {
    return lw_selector_matches(group->selector, class->needs) &&
           covers_namespace(group, lw_object_namespace(class->needs)) &&
           (lw_object_boolean(group->definition, "/countsTerminating", false) ||
            !lw_object_boolean(class->needs, "/terminating", false));
}

static lw_error *enrol_if_included(peer_group *group, pod_class *class) {
    if (!peers_include(group, class))
        return NULL;
    peer_membership *membership = malloc(sizeof *membership);
    if (!membership)
        return out_of_memory();
    *membership = (peer_membership){.class = class, .group = group};
    LIST_INSERT_HEAD(&class->memberships, membership, in_class);
    LIST_INSERT_HEAD(&group->memberships, membership, in_group);

    const model_pod *pod = NULL;
    LIST_FOREACH(pod, &class->placed, in_placed)
        group->tallies[pod->node->index].members++;
    return NULL;
}

static void end_membership(peer_membership *membership) {
    LIST_REMOVE(membership, in_class);
    LIST_REMOVE(membership, in_group);
    free(membership);
}

static void release_group(model *self, peer_group *group) {
    if (!group || --group->rule_count > 0)
        return;
    for (peer_membership *at = LIST_FIRST(&group->memberships), *next; at; at = next) {
        next = LIST_NEXT(at, in_group);
        /* The class is about to lose sight of this change. */
        if (group->changed_at > at->class->refused_at)
            at->class->refused_at = 0;
        end_membership(at);
    }
    LIST_REMOVE(group, in_model);
    name_tree_remove(&self->groups, group);
    lw_string_free(group->signature);
    lw_object_unref(group->definition);
    lw_selector_free(group->selector);
    free(group->tallies);
    free(group);
}

/* A selector that the server took but that makes no sense picks nothing. */
static lw_error *start_group(model *self, peer_group *group) {
    group->tallies = calloc(self->slot_count + 1, sizeof *group->tallies);
    if (!group->tallies)
        return out_of_memory();
    lw_error *err = name_tree_add(&self->groups, group);
    if (!err)
        err = lw_selector_from_object(&group->selector,
                                      lw_object_get(group->definition, "/selector"));
    if (!lw_error_is(err, LW_ERROR_OUT_OF_MEMORY)) {
        lw_error_free(err);
        err = NULL;
    }
    pod_class *class = NULL;
    LIST_FOREACH(class, &self->all_classes, in_model) {
        if (!err)
            err = enrol_if_included(group, class);
    }
    return err;
}

/* `*out` is to be released even after an error. */
static lw_error *acquire_group(peer_group **out, model *self, const lw_object *definition) {
    char *signature = NULL;
    lw_error *err = lw_object_to_json(&signature, definition);
    if (err)
        return err;
    peer_group *group = *out = name_tree_find(&self->groups, signature);
    if (group) {
        group->rule_count++;
        lw_string_free(signature);
        return NULL;
    }
    group = *out = malloc(sizeof *group);
    if (!group) {
        lw_string_free(signature);
        return out_of_memory();
    }
    *group = (peer_group){
        .signature = signature, .definition = lw_object_ref(definition), .rule_count = 1};
    LIST_INSERT_HEAD(&self->all_groups, group, in_model);
    return start_group(self, group);
}

/* Any namespaceSelector stands for all namespaces. That is exact for an empty one. Otherwise only
 * the anti-affinity of a pod that someone else placed gets here, and too wide is the safe side. The
 * server has already merged matchLabelKeys into the selector. */
static lw_error *define_group(lw_object **out, const pod_class *class, const peer_rule *rule) {
    bool is_spread = rule->kind == RULE_SPREAD || rule->kind == RULE_SOFT_SPREAD;
    const lw_object *selector = lw_object_get(rule->term, "/labelSelector");
    bool counts_nothing = is_spread && lw_object_count(selector) == 0;

    lw_draft *definition = lw_draft_new(NULL);
    lw_draft_merge(definition, "{selector: %o, topologyKey: %o, countsTerminating: %b}",
                   counts_nothing ? NULL : selector, lw_object_get(rule->term, "/topologyKey"),
                   !is_spread);
    if (lw_object_has(rule->term, "/namespaces/0"))
        lw_draft_set(definition, "/namespaces", "%o", lw_object_get(rule->term, "/namespaces"));
    else
        lw_draft_set(definition, "/namespaces", "[%s]", lw_object_namespace(class->needs));
    if (lw_object_has(rule->term, "/namespaceSelector"))
        lw_draft_remove(definition, "/namespaces");
    return lw_draft_finish(out, definition);
}

static lw_error *add_rule(model *self, pod_class *class, peer_rule rule) {
    peer_rule *rules = reallocarray(class->rules, class->rule_count + 1, sizeof *rules);
    if (!rules)
        return out_of_memory();
    class->rules = rules;

    lw_object *definition = NULL;
    lw_error *err = define_group(&definition, class, &rule);
    if (!err)
        err = acquire_group(&rule.group, self, definition);
    rules[class->rule_count++] = rule;
    lw_object_unref(definition);
    return err;
}

static lw_error *add_affinity(model *self, pod_class *class, const char *pointer, rule_kind kind) {
    const lw_object *affinity = lw_object_get(class->spec, pointer);
    lw_error *err = NULL;
    const lw_object *terms = lw_object_get(affinity, REQUIRED_TERMS);
    for (size_t i = 0; !err && i < lw_object_count(terms); i++)
        err = add_rule(self, class, (peer_rule){kind, .term = lw_object_item(terms, i)});

    terms = lw_object_get(affinity, PREFERRED_TERMS);
    for (size_t i = 0; !err && i < lw_object_count(terms); i++) {
        int64_t weight = lw_object_integer(lw_object_item(terms, i), "/weight", 0);
        const peer_rule rule = {
            .kind = RULE_PREFERENCE,
            .term = lw_object_get(lw_object_item(terms, i), "/podAffinityTerm"),
            .weight = kind == RULE_AFFINITY ? weight : -weight,
        };
        if (!needs_selects_namespaces(rule.term))
            err = add_rule(self, class, rule);
    }
    return err;
}

lw_error *peers_join(model *self, pod_class *class) {
    lw_error *err = NULL;
    peer_group *group = NULL;
    LIST_FOREACH(group, &self->all_groups, in_model) {
        if (!err)
            err = enrol_if_included(group, class);
    }
    if (!err)
        err = add_affinity(self, class, "/affinity/podAffinity", RULE_AFFINITY);
    if (!err)
        err = add_affinity(self, class, "/affinity/podAntiAffinity", RULE_ANTI_AFFINITY);

    const lw_object *constraints = lw_object_get(class->spec, "/topologySpreadConstraints");
    for (size_t i = 0; !err && i < lw_object_count(constraints); i++) {
        const lw_object *term = lw_object_item(constraints, i);
        bool is_soft =
            same_text(lw_object_string(term, "/whenUnsatisfiable", ""), "ScheduleAnyway");
        err = add_rule(self, class,
                       (peer_rule){is_soft ? RULE_SOFT_SPREAD : RULE_SPREAD, .term = term});
    }
    return err;
}

void peers_leave(model *self, pod_class *class) {
    for (peer_membership *at = LIST_FIRST(&class->memberships), *next; at; at = next) {
        next = LIST_NEXT(at, in_class);
        end_membership(at);
    }
    for (size_t i = 0; i < class->rule_count; i++)
        release_group(self, class->rules[i].group);
    free(class->rules);
}

void peers_count(model *self, const pod_class *class, const model_node *node, int change) {
    const peer_membership *membership = NULL;
    LIST_FOREACH(membership, &class->memberships, in_class) {
        membership->group->tallies[node->index].members += change;
        membership->group->changed_at = model_note_easing(self);
    }
    for (size_t i = 0; i < class->rule_count; i++) {
        peer_group *group = class->rules[i].group;
        if (class->rules[i].kind == RULE_ANTI_AFFINITY) {
            group->tallies[node->index].opponents += change;
            group->opponent_count += change;
            group->changed_at = model_note_easing(self);
        }
    }
}

lw_error *peers_grow(model *self, size_t slot_count) {
    peer_group *group = NULL;
    LIST_FOREACH(group, &self->all_groups, in_model) {
        peer_tally *tallies = reallocarray(group->tallies, slot_count, sizeof *tallies);
        if (!tallies)
            return out_of_memory();
        memset(tallies + self->slot_count, 0, (slot_count - self->slot_count) * sizeof *tallies);
        group->tallies = tallies;
    }
    return NULL;
}

bool peers_changed_since(const model *self, const pod_class *class, int64_t time) {
    bool have_nodes_changed = self->nodes_changed_at > time;
    for (size_t i = 0; i < class->rule_count; i++) {
        const peer_rule *rule = &class->rules[i];
        bool is_hard = rule->kind != RULE_PREFERENCE && rule->kind != RULE_SOFT_SPREAD;
        if (is_hard && (have_nodes_changed || rule->group->changed_at > time))
            return true;
    }
    const peer_membership *membership = NULL;
    LIST_FOREACH(membership, &class->memberships, in_class) {
        const peer_group *group = membership->group;
        if (group->changed_at > time || (have_nodes_changed && group->opponent_count > 0))
            return true;
    }
    return false;
}
