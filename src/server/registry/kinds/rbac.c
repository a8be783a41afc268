#include "registry/kinds/kinds.h"

const kind_rules role_rules = {
    .group = "rbac.authorization.k8s.io",
    .kind = "Role",
    .check_name = name_check_path_segment,
    .creates_on_update = true,
};

const kind_rules cluster_role_rules = {
    .group = "rbac.authorization.k8s.io",
    .kind = "ClusterRole",
    .check_name = name_check_path_segment,
    .creates_on_update = true,
};

const kind_rules role_binding_rules = {
    .group = "rbac.authorization.k8s.io",
    .kind = "RoleBinding",
    .check_name = name_check_path_segment,
    .creates_on_update = true,
};

const kind_rules cluster_role_binding_rules = {
    .group = "rbac.authorization.k8s.io",
    .kind = "ClusterRoleBinding",
    .check_name = name_check_path_segment,
    .creates_on_update = true,
};
