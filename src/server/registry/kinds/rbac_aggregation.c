/* A cluster role with an aggregationRule, here a parent, has the rules of the roles that it
 * selects.
 *
 * kube-controller-manager may be doing the same. We write what it would, in its order and under its
 * name, and leave alone a parent that has the right rules in any order; so neither undoes the
 * other.
 *
 * A pass holds the key lock AGGREGATION_LOCK, and under it takes the locks of the parents. */
#include "alloc.h"
#include "cache/snapshot.h"
#include "log.h"
#include "loop/parallel.h"
#include "registry/keeper.h"
#include "registry/kinds/rbac.h"

#define AGGREGATION_LOCK "aggregation"
#define AGGREGATION_MANAGER "clusterrole-aggregation-controller"

enum {
    WRITERS = 16,
    MOST_PASSES = 8, /* while parents change under our hands */
};

typedef struct parent {
    arena arena;
    const json *role;
    filter *filters;
    size_t filter_count;
} parent;

typedef struct aggregator {
    registry *registry;
    const resource *roles;
    snapshot *seen;
    hash_map parents; /* by the keys of the records in `seen` */
    bool has_work;
} aggregator;

/* Following the changes. Most concern no parent, and end here. */

static bool is_selected(const aggregator *self, const record *role) {
    HASH_MAP_EACH(entry, &self->parents) {
        const parent *each = entry->value;
        for (size_t i = 0; i < each->filter_count; i++) {
            if (filter_matches(&each->filters[i], role))
                return true;
        }
    }
    return false;
}

static void free_parent(parent *self) {
    arena_free(&self->arena);
    alloc_free(self);
}

static void note_removed(const record *role, void *context) {
    aggregator *self = context;
    parent *former = hash_map_remove(&self->parents, record_key(role));
    self->has_work = self->has_work || former || is_selected(self, role);
    if (former)
        free_parent(former);
}

static void note_added(const record *role, void *context) {
    aggregator *self = context;
    parent *added = ALLOC(parent);
    added->role = record_parse(role, &added->arena);
    const json *selectors = json_at(added->role, "aggregationRule.clusterRoleSelectors");
    self->has_work = self->has_work || selectors || is_selected(self, role);
    if (!selectors) {
        free_parent(added);
        return;
    }
    added->filters = arena_zeroed(&added->arena, json_count(selectors), sizeof(filter));
    JSON_EACH_ITEM(each, selectors) {
        lw_error *err =
            selector_from_json(&added->filters[added->filter_count].labels, &added->arena, each);
        added->filter_count += !err;
        lw_error_free(err);
    }
    hash_map_put(&self->parents, record_key(role), added);
}

/* Takes `next`, which may be NULL. */
static void move_to(aggregator *self, snapshot *next) {
    snapshot_visit_difference(self->seen, next, note_removed, self);
    snapshot_visit_difference(next, self->seen, note_added, self);
    snapshot_free(self->seen);
    self->seen = next;
}

/* Gathering. A selected parent stands for what it selects in turn, not for the rules that it has
 * now. So one pass settles them all, even in a cycle. */

typedef struct gathering {
    const aggregator *aggregator;
    json *rules;
    hash_map rule_texts;
    hash_map visited;
} gathering;

static void gather_rules(gathering *self, const record *source) {
    arena *arena = self->rules->arena;
    JSON_EACH_ITEM(rule, json_get(record_parse(source, arena), "rules")) {
        const char *text = json_to_text(arena, rule);
        if (!hash_map_get(&self->rule_texts, text))
            hash_map_put(&self->rule_texts, text, json_append(self->rules, rule));
    }
}

static void gather(gathering *self, const parent *from) {
    hash_map_put(&self->visited, json_text_at(from->role, "metadata.name"), self);
    for (size_t i = 0; i < from->filter_count; i++) {
        scan selected = scan_begin(self->aggregator->seen, &from->filters[i], NULL);
        for (const record *source; (source = scan_next(&selected));) {
            const parent *inner = hash_map_get(&self->aggregator->parents, record_key(source));
            if (!inner)
                gather_rules(self, source);
            else if (!hash_map_get(&self->visited, record_key(source)))
                gather(self, inner);
        }
    }
}

/* Empties the gathering's set of rules. */
static bool has_gathered_just(gathering *self, const json *rules) {
    JSON_EACH_ITEM(rule, rules) {
        if (!hash_map_remove(&self->rule_texts, json_to_text(self->rules->arena, rule)))
            return false;
    }
    return self->rule_texts.count == 0;
}

/* What to apply to the parent, or NULL. Its uid and version keep that from reaching another. */
static json *plan_parent(const aggregator *self, arena *arena, const parent *target) {
    gathering found = {self, json_new_array(arena)};
    gather(&found, target);
    bool is_settled = has_gathered_just(&found, json_get(target->role, "rules"));
    hash_map_free(&found.rule_texts);
    hash_map_free(&found.visited);
    if (is_settled)
        return NULL;
    const json *metadata = json_get(target->role, "metadata");
    return json_build(arena,
                      "{apiVersion: %s, kind: 'ClusterRole', rules: %j, "
                      "metadata: {name: %j, uid: %j, resourceVersion: %j}}",
                      self->roles->api->api_version, found.rules, json_get(metadata, "name"),
                      json_get(metadata, "uid"), json_get(metadata, "resourceVersion"));
}

/* Writing. */

typedef struct batch {
    const aggregator *aggregator;
    json *plans;
} batch;

static lw_error *apply_plan(size_t index, void *context) {
    const batch *self = context;
    arena scratch = {0};
    json *plan = json_clone(&scratch, json_item(self->plans, index));
    operation op =
        operation_by_server(self->aggregator->registry, &scratch, self->aggregator->roles, "",
                            json_text_at(plan, "metadata.name"));
    op.manager = AGGREGATION_MANAGER;
    outcome ignored;
    lw_error *err = registry_patch(&ignored, &op, PATCH_APPLY, (document){plan}, true);
    arena_free(&scratch);
    return err;
}

static lw_error *run_pass(aggregator *self) {
    move_to(self, snapshot_now(self->roles->collection));
    if (!self->has_work)
        return NULL;

    arena scratch = {0};
    batch writes = {self, json_new_array(&scratch)};
    HASH_MAP_EACH(entry, &self->parents)
        json_append(writes.plans, plan_parent(self, &scratch, entry->value));
    lw_error *err = parallel_for(self->registry->options.loop, json_count(writes.plans), WRITERS,
                                 apply_plan, &writes);
    self->has_work = err != NULL;
    arena_free(&scratch);
    return err;
}

static lw_error *reconcile(registry *registry, void *context) {
    key_lock lock;
    key_lock_acquire(&lock, &registry->locks, AGGREGATION_LOCK);
    lw_error *err = run_pass(context);
    for (int passes = 1; lw_error_is(err, LW_ERROR_CONFLICT) && passes < MOST_PASSES; passes++) {
        lw_error_free(err);
        err = run_pass(context);
    }
    key_lock_release(&lock);
    return err;
}

/* So that the write is in force when it is acknowledged. The keeper sees to failures, to restores,
 * and to what this and other servers write by themselves. */
void aggregation_after_write(operation *op, const json *role, const json *old) {
    (void)role;
    (void)old;
    if (operation_is_by_server(op))
        return;
    lw_error *err = reconcile(op->registry, op->registry->aggregator);
    if (err)
        log_warn("cannot aggregate cluster roles yet", LOG_CAUSE(err));
    lw_error_free(err);
}

static void free_aggregator(void *context) {
    aggregator *self = context;
    move_to(self, NULL);
    hash_map_free(&self->parents);
    alloc_free(self);
}

lw_error *aggregation_start(registry *registry) {
    aggregator *self = ALLOC(aggregator);
    self->registry = registry;
    self->roles = registry_builtin(registry, RBAC_GROUP, "clusterroles");
    registry->aggregator = self;

    /* A role that cannot be filled must not keep away the one who could mend it. The keeper tries
     * again, and reports it. */
    lw_error_free(reconcile(registry, self));
    keeper_start(registry, self->roles,
                 (keeper_work){"cluster role aggregation", reconcile, self, free_aggregator});
    return NULL;
}
