#include "registry/kinds/kinds.h"

const kind_rules lease_rules = {
    .group = "coordination.k8s.io",
    .kind = "Lease",
    .creates_on_update = true,
    .needs_version = true,
};
