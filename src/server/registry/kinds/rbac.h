/* What the files of the RBAC kinds share.
 *
 *   rbac.c               defaults, validation and columns
 *   rbac_escalation.c    nobody grants more than they hold
 *   rbac_aggregation.c   cluster roles that gather the rules of others
 *   rbac_defaults.c      the roles and bindings that every cluster has */
#pragma once

#include "auth/policy.h"
#include "registry/rules.h"

/* `admit` hooks, for both scopes. */
lw_error *rbac_admit_role(operation *op, json *role, const json *old);
lw_error *rbac_admit_binding(operation *op, json *binding, const json *old);

/* The `start` and `after_write` of cluster roles. */
lw_error *aggregation_start(registry *registry);
void aggregation_after_write(operation *op, const json *role, const json *old);

/* `list_fixtures` hooks. */
void rbac_list_default_roles(json *objects, const registry *registry);
void rbac_list_default_cluster_roles(json *objects, const registry *registry);
void rbac_list_default_bindings(json *objects, const registry *registry);
void rbac_list_default_cluster_bindings(json *objects, const registry *registry);

/* `mend_fixture` hooks, for both scopes. */
bool rbac_mend_default_role(json *stored, const json *fixture);
bool rbac_mend_default_binding(json *stored, const json *fixture);
