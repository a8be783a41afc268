/* IPAddresses and ServiceCIDRs. Addresses come from the registry's one network alone. */
#include "log.h"
#include "registry/kinds/addresses.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/service.h"
#include "registry/kinds/service_claims.h"
#include "registry/metadata.h"

static void validate_address(causes *found, operation *op, const json *address, const json *old) {
    (void)op;
    const json *spec = json_get(address, "spec");
    if (check_required(found, SPEC_PATH, spec, "parentRef")) {
        const field_path *path = PATH_FIELD(SPEC_PATH, "parentRef");
        check_required(found, path, json_get(spec, "parentRef"), "resource");
        check_required(found, path, json_get(spec, "parentRef"), "name");
    }
    check_immutable(found, SPEC_PATH, spec, json_get(old, "spec"), "parentRef");
}

static void after_address_write(operation *op, const json *address, const json *old) {
    lw_error *err = address ? NULL : service_reclaim(op, old);
    if (err)
        log_warn("cannot claim a cluster IP again", LOG_TEXT("address", op->name), LOG_CAUSE(err));
    lw_error_free(err);
}

static void fill_address_row(json *cells, const json *address, const resource *self) {
    (void)self;
    const json *parent = json_at(address, "spec.parentRef");
    const char *group = json_text_at(parent, "group");
    cell_name(cells, address);
    cell_printf(
        cells, "%s%s%s/%s", lower_case(cells->arena, json_text_at(parent, "resource")),
        *group ? "." : "", group,
        object_key(cells->arena, json_text_at(parent, "namespace"), json_text_at(parent, "name")));
    cell_age(cells, address); /* which has no column, in Kubernetes either */
}

const kind_rules ip_address_rules = {
    .group = "networking.k8s.io",
    .kind = "IPAddress",
    .check_name = name_check_strict_address,
    .validate = validate_address,
    .after_write = after_address_write,
    .columns = (const table_column[]){NAME_COLUMN, {"ParentRef"}, {0}},
    .fill_row = fill_address_row,
};

static void prepare_range(operation *op, json *range, const json *old) {
    const char *served = op->registry->options.service_network;
    if (!old && !json_contains_text(json_at(range, "spec.cidrs"), served))
        operation_warn(op, "listwatch stores this ServiceCIDR but allocates only from %s", served);
}

static void validate_range(causes *found, operation *op, const json *range, const json *old) {
    (void)op;
    const field_path *path = PATH_FIELD(SPEC_PATH, "cidrs");
    const json *networks = json_at(range, "spec.cidrs");
    const json *before = json_at(old, "spec.cidrs");
    check_required(found, SPEC_PATH, json_get(range, "spec"), "cidrs");
    if (json_count(networks) > 2 || json_count(networks) < json_count(before)) {
        cause_invalid(found, path, networks, "may hold two CIDRs at most, and lose none");
        return;
    }
    check_each_name(found, path, networks, name_check_strict_network);
    if (!found->list && json_count(networks) > 1 && !is_one_of_each_family(networks))
        cause_invalid(found, path, networks, "may hold only one CIDR for each IP family");
    JSON_EACH_ITEM(each, before)
        check_unchanged(found, PATH_INDEX(path, each_index), json_item(networks, each_index), each);
}

static void fill_range_row(json *cells, const json *range, const resource *self) {
    (void)self;
    cell_name(cells, range);
    cell_joined(cells, json_at(range, "spec.cidrs"), "", "");
    cell_age(cells, range);
}

static void list_ranges(json *objects, const registry *registry) {
    json_append(objects, json_build(objects->arena,
                                    "{metadata: {name: 'kubernetes'}, spec: {cidrs: [%s]}, status: "
                                    "{conditions: [{type: 'Ready', status: 'True', reason: '', "
                                    "message: 'Kubernetes default Service CIDR is ready', "
                                    "lastTransitionTime: %j}]}}",
                                    registry->options.service_network, json_now(objects->arena)));
}

const kind_rules service_cidr_rules = {
    .group = "networking.k8s.io",
    .kind = "ServiceCIDR",
    .keeps_status_on_create = true,
    /* In the reference any write may change the status, and owns whatever it sends. */
    .partials =
        (const partial_update[]){{""}, {"status", TEXT_LIST(ALL_BUT_STATUS), TEXT_LIST(NULL)}, {0}},
    .prepare = prepare_range,
    .validate = validate_range,
    .columns = (const table_column[]){NAME_COLUMN, {"CIDRs"}, AGE_COLUMN, {0}},
    .fill_row = fill_range_row,
    .list_fixtures = list_ranges,
};
