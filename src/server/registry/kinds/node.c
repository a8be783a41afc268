#include "registry/kinds/kinds.h"

const kind_rules node_rules = {
    .group = "",
    .kind = "Node",
    .keeps_status_on_create = true,
    .fields = (const selectable_field[]){{"spec.unschedulable", .absent = "false"}, {0}},
};
