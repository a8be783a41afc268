#include "registry/kinds/kinds.h"

const kind_rules daemon_set_rules = {
    .group = "apps",
    .kind = "DaemonSet",
    .generation = TEXT_LIST("spec"),
};
