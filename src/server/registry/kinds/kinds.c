#include "registry/kinds/kinds.h"

/* clang-format off */
static const kind_rules *const all_rules[] = {
    &access_review_rules,
    &autoscaler_v1_rules,
    &binding_rules,
    &cluster_role_binding_rules,
    &cluster_role_rules,
    &component_status_rules,
    &controller_revision_rules,
    &cron_job_rules,
    &custom_resource_definition_rules,
    &daemon_set_rules,
    &deployment_rules,
    &disruption_budget_rules,
    &endpoints_rules,
    &event_rules,
    &events_event_rules,
    &job_rules,
    &lease_rules,
    &local_access_review_rules,
    &namespace_rules,
    &node_rules,
    &pod_rules,
    &pod_template_rules,
    &priority_class_rules,
    &replica_set_rules,
    &replication_controller_rules,
    &role_binding_rules,
    &role_rules,
    &runtime_class_rules,
    &secret_rules,
    &self_access_review_rules,
    &self_review_rules,
    &self_rules_review_rules,
    &service_account_rules,
    &service_rules,
    &stateful_set_rules,
    &token_review_rules,
};
/* clang-format on */

const kind_rules *rules_of_builtin(const api_resource *api) {
    static const kind_rules usual_rules;
    for (size_t i = 0; i < COUNT_OF(all_rules); i++) {
        const kind_rules *rules = all_rules[i];
        if (text_equal(rules->kind, api->kind) && text_equal(rules->group, api->group) &&
            (!rules->version || text_equal(rules->version, api->version)))
            return rules;
    }
    return &usual_rules;
}
