#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"

/* Coordinated leader election is off, as it is by default in Kubernetes. */
static void prepare(operation *op, json *lease, const json *old) {
    (void)op;
    (void)old;
    drop_members(json_get(lease, "spec"), TEXT_LIST("strategy", "preferredHolder"));
}

static void validate(causes *found, operation *op, const json *lease, const json *old) {
    (void)op;
    (void)old;
    const json *spec = json_get(lease, "spec");
    check_range(found, SPEC_PATH, spec, "leaseDurationSeconds", 1, INT64_MAX);
    check_not_negative(found, SPEC_PATH, spec, "leaseTransitions");
}

static void fill_row(json *cells, const json *lease, const resource *self) {
    (void)self;
    cell_name(cells, lease);
    cell_text(cells, json_text_at(lease, "spec.holderIdentity"));
    cell_age(cells, lease);
}

const kind_rules lease_rules = {
    .group = "coordination.k8s.io",
    .kind = "Lease",
    .allows_bare_finalizers = true,
    .creates_on_update = true,
    .needs_version = true,
    .prepare = prepare,
    .validate = validate,
    .columns = (const table_column[]){NAME_COLUMN, {"Holder"}, AGE_COLUMN, {0}},
    .fill_row = fill_row,
};
