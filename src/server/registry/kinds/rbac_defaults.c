#include "registry/kinds/rbac_defaults.h"

#include "registry/kinds/rbac.h"

#define AUTOUPDATE "rbac.authorization.kubernetes.io/autoupdate"
#define AGGREGATE_LABEL RBAC_GROUP "/aggregate-to-%s"

static json *split(arena *arena, const char *joined) {
    json *items = joined ? json_new_array(arena) : NULL;
    for (char *rest = arena_string(arena, joined); rest;)
        json_append(items, json_new_text(arena, strsep(&rest, ",")));
    return items;
}

static json *new_default(arena *arena, const char *namespace, const char *name) {
    return json_build(arena,
                      "{metadata: {annotations: {%s: 'true'}, name: %s, namespace: %s, "
                      "labels: {'kubernetes.io/bootstrapping': 'rbac-defaults'}}}",
                      AUTOUPDATE, name, namespace);
}

static json *build_role(arena *arena, const default_role *facts) {
    json *role = new_default(arena, facts->namespace, facts->name);
    if (facts->part_of)
        json_set_text(json_at(role, "metadata.labels"),
                      arena_printf(arena, AGGREGATE_LABEL, facts->part_of), "true");
    if (facts->aggregates)
        json_set(role, "aggregationRule",
                 json_build(arena, "{clusterRoleSelectors: [{matchLabels: {%s: 'true'}}]}",
                            arena_printf(arena, AGGREGATE_LABEL, facts->aggregates)));
    for (const default_rule *rule = facts->rules; rule && rule->verbs; rule++)
        json_append(json_ensure_array(role, "rules"),
                    json_build(arena,
                               "{apiGroups: %j, nonResourceURLs: %j, resourceNames: %j, "
                               "resources: %j, verbs: %j}",
                               split(arena, rule->groups), split(arena, rule->urls),
                               split(arena, rule->names), split(arena, rule->resources),
                               split(arena, rule->verbs)));
    return role;
}

static void add_subjects(json *binding, const char *kind, const char *names) {
    arena *arena = binding->arena;
    JSON_EACH_ITEM(entry, split(arena, names)) {
        char *name = arena_string(arena, entry->text);
        const char *namespace = text_equal(kind, "ServiceAccount") ? strsep(&name, "/") : NULL;
        json_append(json_ensure_array(binding, "subjects"),
                    json_build(arena, "{apiGroup: %s, kind: %s, name: %s, namespace: %s}",
                               namespace ? NULL : RBAC_GROUP, kind, name, namespace));
    }
}

static json *build_binding(arena *arena, const default_binding *facts) {
    json *binding = new_default(arena, facts->namespace, facts->name);
    json_set(binding, "roleRef",
             json_build(arena, "{apiGroup: %s, kind: %s, name: %s}", RBAC_GROUP,
                        facts->namespace ? "Role" : "ClusterRole",
                        facts->role ? facts->role : facts->name));
    add_subjects(binding, "User", facts->users);
    add_subjects(binding, "Group", facts->groups);
    add_subjects(binding, "ServiceAccount", facts->accounts);
    return binding;
}

static void list_roles(json *objects, bool is_namespaced) {
    for (const default_role *each = default_roles; each->name; each++) {
        if ((each->namespace != NULL) == is_namespaced)
            json_append(objects, build_role(objects->arena, each));
    }
}

static void list_bindings(json *objects, bool is_namespaced) {
    for (const default_binding *each = default_bindings; each->name; each++) {
        if ((each->namespace != NULL) == is_namespaced)
            json_append(objects, build_binding(objects->arena, each));
    }
}

void rbac_list_default_roles(json *objects, const registry *registry) {
    (void)registry;
    list_roles(objects, true);
}

void rbac_list_default_cluster_roles(json *objects, const registry *registry) {
    (void)registry;
    list_roles(objects, false);
}

void rbac_list_default_bindings(json *objects, const registry *registry) {
    (void)registry;
    list_bindings(objects, true);
}

void rbac_list_default_cluster_bindings(json *objects, const registry *registry) {
    (void)registry;
    list_bindings(objects, false);
}

/* Mending only ever adds. What an administrator has added stays. */

static bool is_opted_out(const json *stored) {
    return text_equal(json_text(json_get(json_at(stored, "metadata.annotations"), AUTOUPDATE)),
                      "false");
}

static bool add_missing_labels(json *stored, const json *fixture) {
    bool has_changed = false;
    JSON_EACH_MEMBER(label, json_at(fixture, "metadata.labels")) {
        json *labels = json_ensure_object(stored, "metadata.labels");
        if (!json_get(labels, label->key))
            has_changed = json_set(labels, label->key, label->value) != NULL;
    }
    return has_changed;
}

static bool add_missing_items(json *stored, const json *fixture, const char *path) {
    bool has_changed = false;
    JSON_EACH_ITEM(wanted, json_at(fixture, path)) {
        bool is_there = false;
        JSON_EACH_ITEM(item, json_at(stored, path))
            is_there = is_there || json_equals(item, wanted);
        if (!is_there)
            has_changed = json_append(json_ensure_array(stored, path), wanted) != NULL;
    }
    return has_changed;
}

bool rbac_mend_default_role(json *stored, const json *fixture) {
    if (is_opted_out(stored))
        return false;
    bool has_changed = add_missing_labels(stored, fixture);
    has_changed |= add_missing_items(stored, fixture, "aggregationRule.clusterRoleSelectors");
    if (!json_has(stored, "aggregationRule")) /* or the rules are the aggregator's */
        has_changed |= add_missing_items(stored, fixture, "rules");
    return has_changed;
}

/* One that has been made anew for another role is no longer ours. */
bool rbac_mend_default_binding(json *stored, const json *fixture) {
    if (is_opted_out(stored) ||
        !json_equals(json_get(stored, "roleRef"), json_get(fixture, "roleRef")))
        return false;
    bool has_changed = add_missing_labels(stored, fixture);
    has_changed |= add_missing_items(stored, fixture, "subjects");
    return has_changed;
}
