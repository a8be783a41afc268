#include "registry/kinds/kinds.h"

const kind_rules replica_set_rules = {
    .group = "apps",
    .kind = "ReplicaSet",
    .generation = TEXT_LIST("spec"),
    .scale = &(const scale_paths){"spec.replicas", "status.replicas", "spec.selector"},
    .fields = (const selectable_field[]){{"status.replicas", .absent = "0"}, {0}},
};

const kind_rules replication_controller_rules = {
    .group = "",
    .kind = "ReplicationController",
    .generation = TEXT_LIST("spec"),
    .scale = &(const scale_paths){"spec.replicas", "status.replicas", "spec.selector"},
    .orphans_by_default = true,
    .fields = (const selectable_field[]){{"status.replicas", .absent = "0"}, {0}},
};
