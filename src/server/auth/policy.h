/* The roles and bindings, indexed by whom they are for. It is thread-safe, and never older than the
 * watch cache was when a call began. */
#pragma once

#include "auth/policy_rule.h"
#include "auth/user.h"
#include "cache/cache.h"

#define RBAC_GROUP "rbac.authorization.k8s.io"

typedef struct policy policy;

typedef struct policy_sources {
    collection *roles;
    collection *cluster_roles;
    collection *bindings;
    collection *cluster_bindings;
} policy_sources;

/* It reads nothing until it is asked. The collections must outlive it. */
policy *policy_new(policy_sources sources);
void policy_free(policy *self);

/* What one binding gives to one of its subjects. */
typedef struct grant {
    const char *binding; /* namespace/name, or the name alone; likewise the role */
    const char *role;
    const char *description;
    bool is_role_missing;
    const json *role_rules;
    rule_list rules; /* the same, ready for use */
} grant;

/* Returns true to end the walk. It runs under a lock, so it must not suspend, nor keep anything. */
typedef bool grant_visitor(const grant *each, void *context);

/* Visits what the user is granted across the cluster and, unless it is "", in `namespace`. Returns
 * whether the visitor ended the walk. */
bool policy_visit(policy *self, const user *who, const char *namespace, grant_visitor *visit,
                  void *context);
