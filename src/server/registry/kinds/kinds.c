#include "registry/kinds/kinds.h"

const partial_update status_changes_nothing_else[] = {
    {"status", TEXT_LIST(ALL_BUT_STATUS)},
    {0},
};

/* clang-format off */
static const kind_rules *const all_rules[] = {
    &access_review_rules,
    &admission_policy_binding_rules,
    &admission_policy_rules,
    &api_service_rules,
    &autoscaler_v1_rules,
    &autoscaler_v2_rules,
    &binding_rules,
    &cluster_role_binding_rules,
    &cluster_role_rules,
    &component_status_rules,
    &config_map_rules,
    &controller_revision_rules,
    &cron_job_rules,
    &csi_capacity_rules,
    &csi_driver_rules,
    &csi_node_rules,
    &custom_resource_definition_rules,
    &daemon_set_rules,
    &deployment_rules,
    &device_class_rules,
    &disruption_budget_rules,
    &endpoint_slice_rules,
    &endpoints_rules,
    &event_rules,
    &events_event_rules,
    &flow_schema_rules,
    &ingress_class_rules,
    &ingress_rules,
    &ip_address_rules,
    &job_rules,
    &lease_rules,
    &limit_range_rules,
    &local_access_review_rules,
    &mutating_webhook_rules,
    &namespace_rules,
    &network_policy_rules,
    &node_rules,
    &persistent_volume_rules,
    &pod_rules,
    &pod_template_rules,
    &priority_class_rules,
    &priority_level_rules,
    &replica_set_rules,
    &replication_controller_rules,
    &resource_claim_rules,
    &resource_claim_template_rules,
    &resource_quota_rules,
    &resource_slice_rules,
    &role_binding_rules,
    &role_rules,
    &runtime_class_rules,
    &secret_rules,
    &self_access_review_rules,
    &self_review_rules,
    &self_rules_review_rules,
    &service_account_rules,
    &service_cidr_rules,
    &service_rules,
    &signing_request_rules,
    &stateful_set_rules,
    &storage_class_rules,
    &token_review_rules,
    &validating_webhook_rules,
    &volume_attachment_rules,
    &volume_attributes_class_rules,
    &volume_claim_rules,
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

void builtin_set_defaults(const api_resource *api, json *object) {
    const kind_rules *rules = rules_of_builtin(api);
    if (rules->set_defaults)
        rules->set_defaults(object);
}
