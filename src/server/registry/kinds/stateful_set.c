#include "registry/kinds/kinds.h"

const kind_rules stateful_set_rules = {
    .group = "apps",
    .kind = "StatefulSet",
    .check_name = name_check_dns_label,
    .generation = TEXT_LIST("spec"),
    .scale = &(const scale_paths){"spec.replicas", "status.replicas", "spec.selector"},
};
