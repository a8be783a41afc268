#include "registry/kinds/rbac.h"

#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "selector.h"

/* Roles. */

static void check_rule(causes *found, const field_path *path, const json *rule,
                       bool is_namespaced) {
    check_required(found, path, rule, "verbs");
    const json *urls = json_get(rule, "nonResourceURLs");
    if (json_count(urls) == 0) {
        check_required(found, path, rule, "apiGroups");
        check_required(found, path, rule, "resources");
        return;
    }
    const field_path *urls_path = PATH_FIELD(path, "nonResourceURLs");
    if (is_namespaced)
        cause_invalid(found, urls_path, urls, "only a ClusterRole may have these");
    if (json_has(rule, "apiGroups") || json_has(rule, "resources") ||
        json_has(rule, "resourceNames"))
        cause_invalid(found, urls_path, urls, "a rule is for resources or for URLs, not for both");
}

static void check_aggregation(causes *found, const json *aggregation) {
    const field_path *path = PATH_FIELD(NULL, "aggregationRule");
    const field_path *list_path = PATH_FIELD(path, "clusterRoleSelectors");
    check_required(found, path, aggregation, "clusterRoleSelectors");
    JSON_EACH_ITEM(each, json_get(aggregation, "clusterRoleSelectors")) {
        const field_path *own_path = PATH_INDEX(list_path, each_index);
        check_label_selector_at(found, own_path, each);
        selector parsed = {0};
        lw_error *err = selector_from_json(&parsed, found->arena, each);
        if (err)
            cause_invalid(found, own_path, each, "%s", lw_error_message(err));
        lw_error_free(err);
    }
}

static void validate_role(causes *found, operation *op, const json *role, const json *old) {
    (void)old;
    JSON_EACH_ITEM(rule, json_get(role, "rules"))
        check_rule(found, PATH_INDEX(PATH_FIELD(NULL, "rules"), rule_index), rule,
                   op->resource->api->is_namespaced);
    if (json_has(role, "aggregationRule"))
        check_aggregation(found, json_get(role, "aggregationRule"));
}

const kind_rules role_rules = {
    .group = RBAC_GROUP,
    .kind = "Role",
    .check_name = name_check_path_segment,
    .creates_on_update = true,
    .admit = rbac_admit_role,
    .validate = validate_role,
    .list_fixtures = rbac_list_default_roles,
    .mend_fixture = rbac_mend_default_role,
};

const kind_rules cluster_role_rules = {
    .group = RBAC_GROUP,
    .kind = "ClusterRole",
    .check_name = name_check_path_segment,
    .creates_on_update = true,
    .admit = rbac_admit_role,
    .validate = validate_role,
    .after_write = aggregation_after_write,
    .list_fixtures = rbac_list_default_cluster_roles,
    .mend_fixture = rbac_mend_default_role,
    .start = aggregation_start,
};

/* Bindings. */

static bool is_user_or_group(const json *subject) {
    return text_is_one_of(json_text_at(subject, "kind"), TEXT_LIST("User", "Group"));
}

static void default_binding(json *binding) {
    default_text(json_get(binding, "roleRef"), "apiGroup", RBAC_GROUP);
    JSON_EACH_ITEM(subject, json_get(binding, "subjects")) {
        if (is_user_or_group(subject))
            default_text(subject, "apiGroup", RBAC_GROUP);
    }
}

static void check_subject(causes *found, const field_path *path, const json *subject,
                          bool is_namespaced) {
    bool has_name = check_required(found, path, subject, "name");
    check_choice(found, path, subject, "kind", TEXT_LIST("ServiceAccount", "User", "Group"));
    if (is_user_or_group(subject))
        check_choice(found, path, subject, "apiGroup", TEXT_LIST(RBAC_GROUP));
    if (!text_equal(json_text_at(subject, "kind"), "ServiceAccount"))
        return;
    if (has_name)
        check_member_name(found, path, subject, "name", name_check_dns_subdomain);
    check_choice(found, path, subject, "apiGroup", TEXT_LIST(""));
    if (!is_namespaced)
        check_required(found, path, subject, "namespace");
}

static void validate_binding(causes *found, operation *op, const json *binding, const json *old) {
    bool is_namespaced = op->resource->api->is_namespaced;
    const json *role = json_get(binding, "roleRef");
    const field_path *path = PATH_FIELD(NULL, "roleRef");
    check_choice(found, path, role, "apiGroup", TEXT_LIST(RBAC_GROUP));
    check_choice(found, path, role, "kind",
                 is_namespaced ? TEXT_LIST("Role", "ClusterRole") : TEXT_LIST("ClusterRole"));
    if (check_required(found, path, role, "name"))
        check_member_name(found, path, role, "name", name_check_path_segment);
    if (old && !json_equals(role, json_get(old, "roleRef")))
        cause_invalid(found, path, role, "cannot change roleRef");

    JSON_EACH_ITEM(subject, json_get(binding, "subjects"))
        check_subject(found, PATH_INDEX(PATH_FIELD(NULL, "subjects"), subject_index), subject,
                      is_namespaced);
}

static void cell_subjects(json *cells, const json *binding, const char *kind) {
    buffer text = {0};
    JSON_EACH_ITEM(subject, json_get(binding, "subjects")) {
        if (!text_equal(json_text_at(subject, "kind"), kind))
            continue;
        if (text.length > 0)
            buffer_append_text(&text, ", ");
        if (!is_user_or_group(subject))
            buffer_printf(&text, "%s/", json_text_at(subject, "namespace"));
        buffer_append_text(&text, json_text_at(subject, "name"));
    }
    cell_text(cells, buffer_text(&text));
    buffer_free(&text);
}

static void fill_binding_row(json *cells, const json *binding, const resource *self) {
    (void)self;
    cell_name(cells, binding);
    cell_printf(cells, "%s/%s", json_text_at(binding, "roleRef.kind"),
                json_text_at(binding, "roleRef.name"));
    cell_age(cells, binding);
    cell_subjects(cells, binding, "User");
    cell_subjects(cells, binding, "Group");
    cell_subjects(cells, binding, "ServiceAccount");
}

static const table_column binding_columns[] = {
    NAME_COLUMN,
    {"Role"},
    AGE_COLUMN,
    {"Users", .priority = 1},
    {"Groups", .priority = 1},
    {"ServiceAccounts", .priority = 1},
    {0},
};

const kind_rules role_binding_rules = {
    .group = RBAC_GROUP,
    .kind = "RoleBinding",
    .check_name = name_check_path_segment,
    .creates_on_update = true,
    .set_defaults = default_binding,
    .admit = rbac_admit_binding,
    .validate = validate_binding,
    .columns = binding_columns,
    .fill_row = fill_binding_row,
    .list_fixtures = rbac_list_default_bindings,
    .mend_fixture = rbac_mend_default_binding,
};

const kind_rules cluster_role_binding_rules = {
    .group = RBAC_GROUP,
    .kind = "ClusterRoleBinding",
    .check_name = name_check_path_segment,
    .creates_on_update = true,
    .set_defaults = default_binding,
    .admit = rbac_admit_binding,
    .validate = validate_binding,
    .columns = binding_columns,
    .fill_row = fill_binding_row,
    .list_fixtures = rbac_list_default_cluster_bindings,
    .mend_fixture = rbac_mend_default_binding,
};
