/* resource.k8s.io: devices, and the claims on them. The fields of alpha features are dropped. */
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"

#define GROUP "resource.k8s.io"

static void prepare_class(operation *op, json *class, const json *old) {
    (void)op;
    (void)old;
    json_remove(json_get(class, "spec"), "extendedResourceName");
}

static void fill_plain_row(json *cells, const json *object, const resource *self) {
    (void)self;
    cell_name(cells, object);
    cell_age(cells, object);
}

static const table_column plain_columns[] = {NAME_COLUMN, AGE_COLUMN, {0}};

const kind_rules device_class_rules = {
    .group = GROUP,
    .kind = "DeviceClass",
    .generation = TEXT_LIST("spec"),
    .prepare = prepare_class,
    .returns_deleted = true,
    .columns = plain_columns,
    .fill_row = fill_plain_row,
};

/* Of a claim, or of a template of claims. */
static void each_request(json *object, void (*visit)(json *request)) {
    const char *path = json_has(object, "spec.spec") ? "spec.spec.devices" : "spec.devices";
    JSON_EACH_ITEM(request, json_get(json_at(object, path), "requests")) {
        visit(json_get(request, "exactly"));
        JSON_EACH_ITEM(alternative, json_get(request, "firstAvailable"))
            visit(alternative);
    }
}

static void default_request(json *request) {
    default_text(request, "allocationMode", "ExactCount");
    if (text_equal(json_text_at(request, "allocationMode"), "ExactCount"))
        default_integer(request, "count", 1);
}

static void trim_request(json *request) {
    drop_members(request, TEXT_LIST("tolerations", "capacity"));
}

static void set_claim_defaults(json *claim) {
    each_request(claim, default_request);
}

static void prepare_claim(operation *op, json *claim, const json *old) {
    (void)op;
    (void)old;
    each_request(claim, trim_request);
    json_remove(json_at(claim, "status.allocation"), "allocationTimestamp");
}

static void validate_claim(causes *found, operation *op, const json *claim, const json *old) {
    (void)op;
    check_immutable(found, NULL, claim, old, "spec");
}

static void fill_claim_row(json *cells, const json *claim, const resource *self) {
    (void)self;
    bool is_deleted = json_has(claim, "metadata.deletionTimestamp");
    cell_name(cells, claim);
    if (json_has(claim, "status.allocation"))
        cell_printf(cells, "%sallocated%s", is_deleted ? "deleted," : "",
                    json_has(claim, "status.reservedFor") ? ",reserved" : "");
    else
        cell_text(cells, is_deleted ? "deleted" : "pending");
    cell_age(cells, claim);
}

const kind_rules resource_claim_rules = {
    .group = GROUP,
    .kind = "ResourceClaim",
    .partials =
        (const partial_update[]){{"status", TEXT_LIST(ALL_BUT_STATUS), TEXT_LIST("spec")}, {0}},
    .set_defaults = set_claim_defaults,
    .prepare = prepare_claim,
    .validate = validate_claim,
    .returns_deleted = true,
    .columns = (const table_column[]){NAME_COLUMN, {"State"}, AGE_COLUMN, {0}},
    .fill_row = fill_claim_row,
};

const kind_rules resource_claim_template_rules = {
    .group = GROUP,
    .kind = "ResourceClaimTemplate",
    .set_defaults = set_claim_defaults,
    .prepare = prepare_claim,
    .validate = validate_claim,
    .returns_deleted = true,
    .columns = plain_columns,
    .fill_row = fill_plain_row,
};

static void prepare_slice(operation *op, json *slice, const json *old) {
    (void)op;
    (void)old;
    drop_members(json_get(slice, "spec"), TEXT_LIST("perDeviceNodeSelection", "sharedCounters"));
    JSON_EACH_ITEM(device, json_at(slice, "spec.devices")) {
        drop_members(device, TEXT_LIST("taints", "consumesCounters", "nodeName", "nodeSelector",
                                       "allNodes", "bindsToNode", "bindingConditions",
                                       "bindingFailureConditions", "allowMultipleAllocations"));
        JSON_EACH_MEMBER(capacity, json_get(device, "capacity"))
            json_remove(capacity->value, "requestPolicy");
    }
}

static void validate_slice(causes *found, operation *op, const json *slice, const json *old) {
    (void)op;
    check_required(found, SPEC_PATH, json_get(slice, "spec"), "driver");
    check_all_immutable(found, NULL, slice, old,
                        TEXT_LIST("spec.driver", "spec.nodeName", "spec.pool.name"));
}

static void fill_slice_row(json *cells, const json *slice, const resource *self) {
    (void)self;
    cell_name(cells, slice);
    cell_text(cells, json_text_at(slice, "spec.nodeName"));
    cell_text(cells, json_text_at(slice, "spec.driver"));
    cell_text(cells, json_text_at(slice, "spec.pool.name"));
    cell_age(cells, slice);
}

const kind_rules resource_slice_rules = {
    .group = GROUP,
    .kind = "ResourceSlice",
    .generation = TEXT_LIST("spec"),
    .prepare = prepare_slice,
    .validate = validate_slice,
    .returns_deleted = true,
    .fields = (const selectable_field[]){{"spec.nodeName"}, {"spec.driver"}, {0}},
    .columns = (const table_column[]){NAME_COLUMN, {"Node"}, {"Driver"}, {"Pool"}, AGE_COLUMN, {0}},
    .fill_row = fill_slice_row,
};
