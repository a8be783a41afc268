/* Endpoints and EndpointSlices. */
#include "registry/kinds/addresses.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"

#include <inttypes.h>

enum {
    MOST_SHOWN = 3,
    MOST_ENDPOINTS = 1000,
    MOST_ADDRESSES = 100,
};

static void set_endpoints_defaults(json *endpoints) {
    JSON_EACH_ITEM(subset, json_get(endpoints, "subsets")) {
        JSON_EACH_ITEM(port, json_get(subset, "ports"))
            default_text(port, "protocol", "TCP");
    }
}

static void check_location(causes *found, const field_path *path, const json *endpoint) {
    check_member_name(found, path, endpoint, "hostname", name_check_dns_label);
    check_member_name(found, path, endpoint, "nodeName", name_check_dns_subdomain);
}

static void check_addresses(causes *found, const field_path *path, const json *subset,
                            const char *key) {
    JSON_EACH_ITEM(address, json_get(subset, key)) {
        const field_path *own_path = PATH_INDEX(PATH_FIELD(path, key), address_index);
        check_member_name(found, own_path, address, "ip", name_check_endpoint_address);
        check_location(found, own_path, address);
    }
}

static void validate_endpoints(causes *found, operation *op, const json *endpoints,
                               const json *old) {
    (void)op;
    (void)old;
    JSON_EACH_ITEM(subset, json_get(endpoints, "subsets")) {
        const field_path *path = PATH_INDEX(PATH_FIELD(NULL, "subsets"), subset_index);
        if (!json_has(subset, "addresses") && !json_has(subset, "notReadyAddresses"))
            cause_required(found, path, "must specify `addresses` or `notReadyAddresses`");
        check_addresses(found, path, subset, "addresses");
        check_addresses(found, path, subset, "notReadyAddresses");
        check_named_ports(found, PATH_FIELD(path, "ports"), json_get(subset, "ports"));
    }
}

/* Appends the first few pairs of an address and a port, and returns how many there are. */
static size_t list_targets(json *shown, const json *subset) {
    const json *addresses = json_get(subset, "addresses");
    const json *ports = json_get(subset, "ports");
    size_t count = json_count(addresses) * (ports ? json_count(ports) : 1);
    for (size_t i = 0; i < count && json_count(shown) < MOST_SHOWN; i++) {
        const char *address = json_text_at(json_item(addresses, i % json_count(addresses)), "ip");
        int64_t port = json_integer_at(json_item(ports, i / json_count(addresses)), "port", 0);
        if (!ports)
            append_printf(shown, "%s", address);
        else if (strchr(address, ':'))
            append_printf(shown, "[%s]:%" PRId64, address, port);
        else
            append_printf(shown, "%s:%" PRId64, address, port);
    }
    return count;
}

static void fill_endpoints_row(json *cells, const json *endpoints, const resource *self) {
    (void)self;
    json *shown = json_new_array(cells->arena);
    size_t count = 0;
    JSON_EACH_ITEM(subset, json_get(endpoints, "subsets"))
        count += list_targets(shown, subset);
    cell_name(cells, endpoints);
    cell_text(cells, json_has(endpoints, "subsets") ? abridged_text(shown, ",", MOST_SHOWN, count)
                                                    : CELL_NONE);
    cell_age(cells, endpoints);
}

const kind_rules endpoints_rules = {
    .group = "",
    .kind = "Endpoints",
    .creates_on_update = true,
    .set_defaults = set_endpoints_defaults,
    .validate = validate_endpoints,
    .deprecation = "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
    .columns = (const table_column[]){NAME_COLUMN, {"Endpoints"}, AGE_COLUMN, {0}},
    .fill_row = fill_endpoints_row,
};

static void set_slice_defaults(json *slice) {
    JSON_EACH_ITEM(port, json_get(slice, "ports")) {
        default_text(port, "name", "");
        default_text(port, "protocol", "TCP");
    }
}

static void prepare_slice(operation *op, json *slice, const json *old) {
    JSON_EACH_ITEM(endpoint, json_get(slice, "endpoints"))
        json_remove(endpoint, "deprecatedTopology");
    if (!old && text_equal(json_text_at(slice, "addressType"), "FQDN"))
        operation_warn(op, "addressType: FQDN endpoints are deprecated");
}

static const char *name_check_full_domain(const char *name) {
    const char *dot = strchr(name, '.');
    return dot && dot[1] ? NULL : "must be a domain with at least two segments";
}

static void check_slice_addresses(causes *found, const field_path *path, const json *addresses,
                                  const char *type) {
    if (json_count(addresses) > MOST_ADDRESSES)
        cause_too_many(found, path, json_count(addresses), MOST_ADDRESSES);
    if (text_equal(type, "FQDN"))
        check_each_name(found, path, addresses, name_check_full_domain);
    if (!text_is_one_of(type, TEXT_LIST("IPv4", "IPv6")))
        return;
    check_each_name(found, path, addresses, name_check_endpoint_address);
    JSON_EACH_ITEM(address, addresses) {
        const char *family = address_family(json_text(address));
        if (*family && !text_equal(family, type))
            cause_invalid(found, path, address, "must be an %s address", type);
    }
}

static void check_slice_ports(causes *found, const json *ports) {
    hash_map names = {0};
    JSON_EACH_ITEM(port, ports) {
        const field_path *path = PATH_INDEX(PATH_FIELD(NULL, "ports"), port_index);
        if (*json_text_at(port, "name"))
            check_member_name(found, path, port, "name", name_check_dns_label);
        if (was_seen(&names, json_text_at(port, "name")))
            cause_duplicate(found, PATH_FIELD(path, "name"), json_get(port, "name"));
        check_choice(found, path, port, "protocol", PORT_PROTOCOLS);
        check_member_name(found, path, port, "appProtocol", name_check_qualified);
    }
    hash_map_free(&names);
}

static void validate_slice(causes *found, operation *op, const json *slice, const json *old) {
    (void)op;
    if (check_required(found, NULL, slice, "addressType"))
        check_choice(found, NULL, slice, "addressType", TEXT_LIST("FQDN", "IPv4", "IPv6"));
    check_immutable(found, NULL, slice, old, "addressType");
    check_slice_ports(found, json_get(slice, "ports"));

    const field_path *list_path = PATH_FIELD(NULL, "endpoints");
    const json *endpoints = json_get(slice, "endpoints");
    if (json_count(endpoints) > MOST_ENDPOINTS) {
        cause_too_many(found, list_path, json_count(endpoints), MOST_ENDPOINTS);
        return;
    }
    JSON_EACH_ITEM(endpoint, endpoints) {
        const field_path *path = PATH_INDEX(list_path, endpoint_index);
        check_required(found, path, endpoint, "addresses");
        check_slice_addresses(found, PATH_FIELD(path, "addresses"), json_get(endpoint, "addresses"),
                              json_text_at(slice, "addressType"));
        check_location(found, path, endpoint);
    }
}

static void fill_slice_row(json *cells, const json *slice, const resource *self) {
    (void)self;
    json *ports = json_new_array(cells->arena);
    JSON_EACH_ITEM(port, json_get(slice, "ports")) {
        if (json_has(port, "port"))
            append_printf(ports, "%" PRId64, json_integer_at(port, "port", 0));
        else
            json_append(ports, json_get(port, "name"));
    }
    json *addresses = json_new_array(cells->arena);
    JSON_EACH_ITEM(endpoint, json_get(slice, "endpoints")) {
        JSON_EACH_ITEM(address, json_get(endpoint, "addresses"))
            json_append(addresses, address);
    }
    cell_name(cells, slice);
    cell_text(cells, json_text_at(slice, "addressType"));
    cell_text_or(cells, abridged_text(ports, ",", MOST_SHOWN, json_count(ports)), CELL_UNSET);
    cell_text_or(cells, abridged_text(addresses, ",", MOST_SHOWN, json_count(addresses)),
                 CELL_UNSET);
    cell_age(cells, slice);
}

const kind_rules endpoint_slice_rules = {
    .group = "discovery.k8s.io",
    .kind = "EndpointSlice",
    .generation = TEXT_LIST("addressType", "endpoints", "ports", "metadata.labels"),
    .set_defaults = set_slice_defaults,
    .prepare = prepare_slice,
    .validate = validate_slice,
    .columns =
        (const table_column[]){
            NAME_COLUMN, {"AddressType"}, {"Ports"}, {"Endpoints"}, AGE_COLUMN, {0}},
    .fill_row = fill_slice_row,
};
