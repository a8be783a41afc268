#include "registry/kinds/rbac_defaults.h"

#include "registry/kinds/rbac.h"

#define AGGREGATE_LABEL RBAC_GROUP "/aggregate-to-%s"

static json *split(arena *arena, const char *joined) {
    json *items = joined ? json_new_array(arena) : NULL;
    for (char *rest = arena_string(arena, joined); rest;)
        json_append(items, json_new_text(arena, strsep(&rest, ",")));
    return items;
}

static json *new_default(arena *arena, const char *namespace, const char *name) {
    return json_build(arena,
                      "{metadata: {annotations: {'rbac.authorization.kubernetes.io/autoupdate': "
                      "'true'}, labels: {'kubernetes.io/bootstrapping': 'rbac-defaults'}, "
                      "name: %s, namespace: %s}}",
                      name, namespace);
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
        json_append(
            json_ensure_array(binding, "subjects"),
            json_build(arena, "{kind: %s, name: %s, namespace: %s}", kind, name, namespace));
    }
}

static json *build_binding(arena *arena, const default_binding *facts) {
    json *binding = new_default(arena, facts->namespace, facts->name);
    json_set(binding, "roleRef",
             json_build(arena, "{kind: %s, name: %s}", facts->namespace ? "Role" : "ClusterRole",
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
