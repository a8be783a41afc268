#include "registry/kinds/kinds.h"

const kind_rules service_rules = {
    .group = "",
    .kind = "Service",
    .check_name = name_check_dns_1035_label,
    .creates_on_update = true,
    .returns_deleted = true,
    .fields = (const selectable_field[]){{"spec.clusterIP"}, {"spec.type"}, {0}},
};

const kind_rules endpoints_rules = {
    .group = "",
    .kind = "Endpoints",
    .creates_on_update = true,
};
