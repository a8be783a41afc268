#include "registry/kinds/cells.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/pod.h"

static void fill_row(json *cells, const json *class, const resource *self) {
    (void)self;
    cell_name(cells, class);
    cell_text(cells, json_text_at(class, "handler"));
    cell_age(cells, class);
}

const kind_rules runtime_class_rules = {
    .group = "node.k8s.io",
    .kind = "RuntimeClass",
    .allows_bare_finalizers = true,
    .creates_on_update = true,
    .needs_version = true,
    .columns = (const table_column[]){NAME_COLUMN, {"Handler"}, AGE_COLUMN, {0}},
    .fill_row = fill_row,
};
