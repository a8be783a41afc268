#include "registry/kinds/kinds.h"

const kind_rules secret_rules = {
    .group = "",
    .kind = "Secret",
    .fields = (const selectable_field[]){{"type"}, {0}},
};
