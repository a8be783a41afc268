/* The rules of the built-in kinds, one file for each kind or small family. */
#pragma once

#include "registry/rules.h"

/* Never NULL: a kind that has no rules of its own gets the usual ones. */
const kind_rules *rules_of_builtin(const api_resource *api);

extern const kind_rules access_review_rules;
extern const kind_rules autoscaler_v1_rules;
extern const kind_rules binding_rules;
extern const kind_rules cluster_role_binding_rules;
extern const kind_rules cluster_role_rules;
extern const kind_rules component_status_rules;
extern const kind_rules controller_revision_rules;
extern const kind_rules cron_job_rules;
extern const kind_rules custom_resource_definition_rules;
extern const kind_rules daemon_set_rules;
extern const kind_rules deployment_rules;
extern const kind_rules disruption_budget_rules;
extern const kind_rules endpoints_rules;
extern const kind_rules event_rules;
extern const kind_rules events_event_rules;
extern const kind_rules job_rules;
extern const kind_rules lease_rules;
extern const kind_rules local_access_review_rules;
extern const kind_rules namespace_rules;
extern const kind_rules node_rules;
extern const kind_rules pod_rules;
extern const kind_rules pod_template_rules;
extern const kind_rules priority_class_rules;
extern const kind_rules replica_set_rules;
extern const kind_rules replication_controller_rules;
extern const kind_rules role_binding_rules;
extern const kind_rules role_rules;
extern const kind_rules runtime_class_rules;
extern const kind_rules secret_rules;
extern const kind_rules self_access_review_rules;
extern const kind_rules self_review_rules;
extern const kind_rules self_rules_review_rules;
extern const kind_rules service_account_rules;
extern const kind_rules service_rules;
extern const kind_rules stateful_set_rules;
extern const kind_rules token_review_rules;
