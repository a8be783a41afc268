/* The rules of the built-in kinds, one file for each kind or small family. */
#pragma once

#include "registry/rules.h"

/* Never NULL: a kind that has no rules of its own gets the usual ones. */
const kind_rules *rules_of_builtin(const api_resource *api);

void builtin_set_defaults(const api_resource *api, json *object);

#define ALL_BUT_STATUS                                                                             \
    "spec", "metadata.labels", "metadata.annotations", "metadata.finalizers",                      \
        "metadata.ownerReferences"

/* For `partials`: a write to the status leaves the spec and the metadata as they are. */
extern const partial_update status_changes_nothing_else[];

extern const kind_rules access_review_rules;
extern const kind_rules admission_policy_binding_rules;
extern const kind_rules admission_policy_rules;
extern const kind_rules api_service_rules;
extern const kind_rules autoscaler_v1_rules;
extern const kind_rules autoscaler_v2_rules;
extern const kind_rules binding_rules;
extern const kind_rules cluster_role_binding_rules;
extern const kind_rules cluster_role_rules;
extern const kind_rules component_status_rules;
extern const kind_rules config_map_rules;
extern const kind_rules controller_revision_rules;
extern const kind_rules cron_job_rules;
extern const kind_rules csi_capacity_rules;
extern const kind_rules csi_driver_rules;
extern const kind_rules csi_node_rules;
extern const kind_rules custom_resource_definition_rules;
extern const kind_rules daemon_set_rules;
extern const kind_rules deployment_rules;
extern const kind_rules device_class_rules;
extern const kind_rules disruption_budget_rules;
extern const kind_rules endpoint_slice_rules;
extern const kind_rules endpoints_rules;
extern const kind_rules event_rules;
extern const kind_rules events_event_rules;
extern const kind_rules flow_schema_rules;
extern const kind_rules ingress_class_rules;
extern const kind_rules ingress_rules;
extern const kind_rules ip_address_rules;
extern const kind_rules job_rules;
extern const kind_rules lease_rules;
extern const kind_rules limit_range_rules;
extern const kind_rules local_access_review_rules;
extern const kind_rules mutating_webhook_rules;
extern const kind_rules namespace_rules;
extern const kind_rules network_policy_rules;
extern const kind_rules node_rules;
extern const kind_rules persistent_volume_rules;
extern const kind_rules pod_rules;
extern const kind_rules pod_template_rules;
extern const kind_rules priority_class_rules;
extern const kind_rules priority_level_rules;
extern const kind_rules replica_set_rules;
extern const kind_rules replication_controller_rules;
extern const kind_rules resource_claim_rules;
extern const kind_rules resource_claim_template_rules;
extern const kind_rules resource_quota_rules;
extern const kind_rules resource_slice_rules;
extern const kind_rules role_binding_rules;
extern const kind_rules role_rules;
extern const kind_rules runtime_class_rules;
extern const kind_rules secret_rules;
extern const kind_rules self_access_review_rules;
extern const kind_rules self_review_rules;
extern const kind_rules self_rules_review_rules;
extern const kind_rules service_account_rules;
extern const kind_rules service_cidr_rules;
extern const kind_rules service_rules;
extern const kind_rules signing_request_rules;
extern const kind_rules stateful_set_rules;
extern const kind_rules storage_class_rules;
extern const kind_rules token_review_rules;
extern const kind_rules validating_webhook_rules;
extern const kind_rules volume_attachment_rules;
extern const kind_rules volume_attributes_class_rules;
extern const kind_rules volume_claim_rules;
