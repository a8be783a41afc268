/* Whoever writes a role or a binding must hold all that it grants, or have leave to "escalate" or
 * to "bind" that role. */
#include "auth/authorize.h"
#include "registry/kinds/rbac.h"

static bool has_leave(const operation *op, const char *verb, const char *group, const char *plural,
                      const char *name) {
    const access_request leave = {op->user, verb, NULL, group, "", plural, "", op->namespace, name};
    return access_is_allowed(op->registry->policy, &leave);
}

/* The garbage collector holds next to nothing, yet has to edit owners and finalizers. */
static bool changes_only_ownership(const operation *op, const json *object, const json *old) {
    if (!old)
        return false;
    json *both[] = {json_clone(op->arena, object), json_clone(op->arena, old)};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        for (const char *const *key = TEXT_LIST("ownerReferences", "finalizers", "managedFields");
             *key; key++)
            json_remove(json_get(both[i], "metadata"), *key);
    }
    return json_equals(both[0], both[1]);
}

static lw_error *check_held(const operation *op, const json *rules, const char *attempt) {
    holdings held = access_list(op->arena, op->registry->policy, op->user, op->namespace);
    permission gap;
    if (rules_cover(&gap, rules_from_json(op->arena, held.rules),
                    rules_from_json(op->arena, rules)))
        return NULL;
    return status_forbidden(
        operation_subject(op), "user \"%s\" is attempting to %s not currently held, such as %s%s%s",
        op->user->name, attempt, json_to_text(op->arena, permission_to_json(op->arena, &gap)),
        held.problems ? "; " : "", held.problems ? held.problems : "");
}

static bool aggregates(const json *role) {
    return json_count(json_at(role, "aggregationRule.clusterRoleSelectors")) > 0;
}

lw_error *rbac_admit_role(operation *op, json *role, const json *old) {
    const char *name_in_path = op->is_post ? "" : op->name;
    if (has_leave(op, "escalate", RBAC_GROUP, op->resource->api->plural, name_in_path) ||
        changes_only_ownership(op, role, old))
        return NULL;

    /* A role that gathers others may come to allow anything. */
    if (aggregates(role) || aggregates(old))
        return check_held(op,
                          json_build(op->arena, "[{verbs: ['*'], apiGroups: ['*'], resources: "
                                                "['*']}, {verbs: ['*'], nonResourceURLs: ['*']}]"),
                          "use an aggregationRule, which needs RBAC permissions");
    return check_held(op, json_get(role, "rules"), "grant RBAC permissions");
}

lw_error *rbac_admit_binding(operation *op, json *binding, const json *old) {
    if (text_is_one_of(GROUP_MASTERS, op->user->groups) || changes_only_ownership(op, binding, old))
        return NULL;

    const char *kind = json_text_at(binding, "roleRef.kind");
    const char *name = json_text_at(binding, "roleRef.name");
    bool is_local = text_equal(kind, "Role");
    if (!is_local && !text_equal(kind, "ClusterRole"))
        return status_unexplained("roleRef.kind must be Role or ClusterRole, not \"%s\"", kind);
    const char *plural = is_local ? "roles" : "clusterroles";
    if (has_leave(op, "bind", json_text_at(binding, "roleRef.apiGroup"), plural, name))
        return NULL;
    if (!*name || name_check_path_segment(name) || (is_local && !*op->namespace))
        return status_bad_request("roleRef cannot refer to a %s named \"%s\" here", kind, name);

    json *role = NULL;
    lw_error *err =
        registry_look_up(&role, op->registry, registry_builtin(op->registry, RBAC_GROUP, plural),
                         op->arena, is_local ? op->namespace : "", name);
    if (err)
        return err;
    if (!role) /* the details name the binding's resource, as kube-apiserver's do */
        return lw_error_wrap(status_not_found(subject_of(op->resource->api, name)),
                             "cannot bind a %s that does not exist", kind);
    return check_held(op, json_get(role, "rules"), "grant RBAC permissions");
}
