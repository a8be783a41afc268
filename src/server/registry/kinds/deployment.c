#include "registry/kinds/kinds.h"

const kind_rules deployment_rules = {
    .group = "apps",
    .kind = "Deployment",
    .generation = TEXT_LIST("spec", "metadata.annotations"),
    .scale = &(const scale_paths){"spec.replicas", "status.replicas", "spec.selector"},
};
