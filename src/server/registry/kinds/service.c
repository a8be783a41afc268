#include "registry/kinds/service.h"

#include "log.h"
#include "registry/kinds/addresses.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/service_claims.h"

#include <inttypes.h>

enum {
    USUAL_AFFINITY_SECONDS = 3 * 60 * 60
};

static void set_defaults(json *service) {
    json *spec = json_get(service, "spec");
    default_text(spec, "type", "ClusterIP");
    default_text(spec, "sessionAffinity", "None");
    if (text_equal(json_text_at(spec, "sessionAffinity"), "None"))
        json_remove(spec, "sessionAffinityConfig");
    if (text_equal(json_text_at(spec, "sessionAffinity"), "ClientIP"))
        default_integer(json_ensure_object(spec, "sessionAffinityConfig.clientIP"),
                        "timeoutSeconds", USUAL_AFFINITY_SECONDS);

    JSON_EACH_ITEM(port, json_get(spec, "ports")) {
        default_text(port, "protocol", "TCP");
        if (!*json_text_at(port, "targetPort") && json_integer_at(port, "targetPort", 0) == 0)
            json_set(port, "targetPort", json_get(port, "port"));
    }

    if (service_is_reached_from_outside(spec))
        default_text(spec, "externalTrafficPolicy", "Cluster");
    if (service_is(spec, "ClusterIP") || service_has_node_ports(spec))
        default_text(spec, "internalTrafficPolicy", "Cluster");
    if (!service_is(spec, "LoadBalancer"))
        return;
    default_boolean(spec, "allocateLoadBalancerNodePorts", true);
    JSON_EACH_ITEM(ingress, json_at(service, "status.loadBalancer.ingress")) {
        if (json_has(ingress, "ip"))
            default_text(ingress, "ipMode", "VIP");
    }
}

static void keep_if_left_out(json *spec, const json *old, const char *key) {
    if (!json_has(spec, key))
        json_set(spec, key, json_clone(spec->arena, json_get(old, key)));
}

static const char *node_port_text(const json *port) {
    return json_to_text(port->arena, json_get(port, "nodePort"));
}

static void note_node_ports(hash_map *used, const json *spec) {
    JSON_EACH_ITEM(port, json_get(spec, "ports"))
        hash_map_put(used, node_port_text(port), port);
}

/* By the ports' names, unless the update has moved a node port to another. */
static void keep_node_ports(json *spec, const json *old) {
    hash_map used = {0};
    hash_map by_name = {0};
    note_node_ports(&used, spec);
    JSON_EACH_ITEM(port, json_get(old, "ports")) {
        if (!hash_map_get(&used, node_port_text(port)))
            hash_map_put(&by_name, json_text_at(port, "name"), port);
    }
    JSON_EACH_ITEM(port, json_get(spec, "ports"))
        keep_if_left_out(port, hash_map_get(&by_name, json_text_at(port, "name")), "nodePort");
    hash_map_free(&used);
    hash_map_free(&by_name);
}

/* A manifest need not repeat what the server allocated. */
static void keep_allocated(json *spec, const json *old) {
    if (!service_is(old, "ExternalName") && !service_is(spec, "ExternalName")) {
        keep_if_left_out(spec, old, "clusterIP");
        keep_if_left_out(spec, old, "clusterIPs");
        keep_if_left_out(spec, old, "ipFamilyPolicy");
    }
    if (service_wants_node_ports(old) && service_wants_node_ports(spec))
        keep_node_ports(spec, old);
    if (service_has_health_check(old) && service_has_health_check(spec))
        keep_if_left_out(spec, old, "healthCheckNodePort");
}

/* For clients that know only clusterIP. */
static void follow_cluster_ip(json *spec, const json *old) {
    json *address = json_get(spec, "clusterIP");
    if (!has_changed(spec, old, "clusterIP"))
        keep_if_left_out(spec, old, "clusterIPs");
    else if (!has_changed(spec, old, "clusterIPs"))
        json_set(spec, "clusterIPs", address ? json_build(spec->arena, "[%j]", address) : NULL);
}

static void drop_if_unchanged(json *spec, const json *old, const char *key) {
    if (!has_changed(spec, old, key))
        json_remove(spec, key);
}

static void drop_node_ports_if_unchanged(json *spec, const json *old) {
    hash_map used = {0};
    note_node_ports(&used, old);
    bool has_new = false;
    JSON_EACH_ITEM(port, json_get(spec, "ports"))
        has_new |= json_has(port, "nodePort") && !hash_map_get(&used, node_port_text(port));
    hash_map_free(&used);
    JSON_EACH_ITEM(port, has_new ? NULL : json_get(spec, "ports"))
        json_remove(port, "nodePort");
}

/* Changing the type alone takes away what only the old type could have. */
static void drop_leftovers(json *spec, const json *old) {
    if (service_is(spec, "ExternalName")) {
        if (!has_changed(spec, old, "clusterIP") && !has_changed(spec, old, "clusterIPs"))
            drop_members(spec, TEXT_LIST("clusterIP", "clusterIPs"));
        drop_if_unchanged(spec, old, "ipFamilies");
        drop_if_unchanged(spec, old, "ipFamilyPolicy");
    }
    if (service_has_node_ports(old) && !service_has_node_ports(spec))
        drop_node_ports_if_unchanged(spec, old);
    if (!service_has_health_check(spec))
        drop_if_unchanged(spec, old, "healthCheckNodePort");
    if (!service_is(spec, "LoadBalancer")) {
        drop_if_unchanged(spec, old, "allocateLoadBalancerNodePorts");
        drop_if_unchanged(spec, old, "loadBalancerClass");
    }
    if (!service_is_reached_from_outside(spec))
        drop_if_unchanged(spec, old, "externalTrafficPolicy");
}

static void choose_families(json *spec, const json *old) {
    bool is_free = service_is_only_a_name(spec);
    default_text(spec, "ipFamilyPolicy", is_free ? "RequireDualStack" : "SingleStack");
    bool is_single = text_equal(json_text_at(spec, "ipFamilyPolicy"), "SingleStack");
    bool is_as_before = !has_changed(spec, old, "ipFamilies");

    json *families = json_ensure_array(spec, "ipFamilies");
    if (is_single && is_as_before)
        json_remove_item(families, 1);
    if (json_count(families) == 0)
        json_append(families, json_new_text(spec->arena, SERVICE_FAMILY));
    if (is_free && !is_single && json_count(families) == 1)
        json_append(
            families,
            json_new_text(spec->arena, json_contains_text(families, "IPv4") ? "IPv6" : "IPv4"));
}

static void warn_of_ignored_fields(operation *op, const json *spec) {
    bool is_headless = service_is(spec, "ClusterIP") && service_is_headless(spec);
    if (is_headless && json_has(spec, "loadBalancerIP"))
        operation_warn(op, "spec.loadBalancerIP is ignored for headless services");
    if (is_headless && !text_equal(json_text_at(spec, "sessionAffinity"), "None"))
        operation_warn(op, "spec.sessionAffinity is ignored for headless services");
    if ((is_headless || service_is(spec, "ExternalName")) && json_has(spec, "externalIPs"))
        operation_warn(op, "spec.externalIPs is ignored for a service with no cluster IP");
    if (!service_is(spec, "ExternalName") && json_has(spec, "externalName"))
        operation_warn(op, "spec.externalName is ignored unless spec.type is ExternalName");
}

static void warn_of_address(operation *op, const json *address) {
    const char *text = json_text(address);
    const char *problem =
        strchr(text, '/') ? name_check_strict_network(text) : name_check_strict_address(text);
    if (problem && (!name_check_address(text) || !name_check_network(text)))
        operation_warn(op, "\"%s\" is ambiguous: it %s", text, problem);
}

static void warn_of_old_spellings(operation *op, const json *service) {
    const json *spec = json_get(service, "spec");
    if (annotation_of(service, TOPOLOGY_HINTS))
        operation_warn(op, "annotation " TOPOLOGY_HINTS " is deprecated; use " TOPOLOGY_MODE);
    warn_of_address(op, json_get(spec, "loadBalancerIP"));
    EACH_TEXT(key, TEXT_LIST("clusterIPs", "externalIPs", "loadBalancerSourceRanges")) {
        JSON_EACH_ITEM(address, json_get(spec, *key))
            warn_of_address(op, address);
    }
}

static void prepare(operation *op, json *service, const json *old) {
    json *spec = json_get(service, "spec");
    const json *old_spec = json_get(old, "spec");
    if (*op->subresource)
        return;
    if (old)
        keep_allocated(spec, old_spec);
    follow_cluster_ip(spec, old_spec);
    if (old)
        drop_leftovers(spec, old_spec);
    if (!service_is(spec, "LoadBalancer"))
        json_remove(json_at(service, "status.loadBalancer"), "ingress");
    if (service_is(spec, "ExternalName"))
        json_remove(spec, "internalTrafficPolicy");
    else
        choose_families(spec, old_spec);
}

static lw_error *claim(operation *op, json *service, const json *old) {
    if (*op->subresource)
        return NULL;
    warn_of_ignored_fields(op, json_get(service, "spec"));
    warn_of_old_spellings(op, service);
    return service_claim(op, service, old);
}

static void list_fixtures(json *objects, const registry *registry) {
    json_append(objects,
                json_build(objects->arena,
                           "{metadata: {namespace: %s, name: %s, labels: {component: 'apiserver', "
                           "provider: 'kubernetes'}}, spec: {clusterIP: %s, ipFamilyPolicy: "
                           "'SingleStack', ports: [{name: 'https', port: 443, targetPort: %d}]}}",
                           API_SERVICE_NAMESPACE, API_SERVICE_NAME,
                           service_first_address(objects->arena, registry),
                           registry->options.port));
}

/* The server's own Service comes back when it is deleted. */
static void after_write(operation *op, const json *service, const json *old) {
    (void)old;
    if (service || !text_equal(op->namespace, API_SERVICE_NAMESPACE) ||
        !text_equal(op->name, API_SERVICE_NAME))
        return;
    json *fixtures = json_new_array(op->arena);
    list_fixtures(fixtures, op->registry);
    operation own = operation_by_server(op->registry, op->arena, op->resource, op->namespace, "");
    outcome ignored;
    lw_error *err = registry_create(&ignored, &own, (document){json_item(fixtures, 0)});
    if (err)
        log_warn("cannot create the Service " API_SERVICE_NAME " again", LOG_CAUSE(err));
    lw_error_free(err);
}

static void cell_external_addresses(json *cells, const json *service) {
    const json *spec = json_get(service, "spec");
    if (service_is(spec, "ExternalName")) {
        cell_text(cells, json_text_at(spec, "externalName"));
        return;
    }
    json *addresses = json_new_array(cells->arena);
    const char *balancers = load_balancer_text(cells->arena, service);
    json_append(addresses, json_new_text(cells->arena, text_or_null(balancers)));
    JSON_EACH_ITEM(address, json_get(spec, "externalIPs"))
        json_append(addresses, address);
    cell_joined(cells, addresses, "", service_is(spec, "LoadBalancer") ? "<pending>" : CELL_NONE);
}

static void fill_row(json *cells, const json *service, const resource *self) {
    (void)self;
    cell_name(cells, service);
    cell_text(cells, json_text_at(service, "spec.type"));
    cell_text_or(cells, json_text_at(service, "spec.clusterIP"), CELL_NONE);
    cell_external_addresses(cells, service);

    json *ports = json_new_array(cells->arena);
    JSON_EACH_ITEM(port, json_at(service, "spec.ports")) {
        bool is_on_nodes = json_has(port, "nodePort");
        append_printf(ports, "%" PRId64 "%s%s/%s", json_integer_at(port, "port", 0),
                      is_on_nodes ? ":" : "", is_on_nodes ? node_port_text(port) : "",
                      json_text_at(port, "protocol"));
    }
    cell_joined(cells, ports, "", CELL_NONE);
    cell_age(cells, service);
    cell_labels(cells, json_at(service, "spec.selector"));
}

const kind_rules service_rules = {
    .group = "",
    .kind = "Service",
    .check_name = name_check_dns_1035_label,
    .creates_on_update = true,
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = service_validate,
    .claim = claim,
    .release = service_release,
    .after_write = after_write,
    .returns_deleted = true,
    .fields = (const selectable_field[]){{"spec.clusterIP"}, {"spec.type"}, {0}},
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"Type"},
                                      {"Cluster-IP"},
                                      {"External-IP"},
                                      {"Port(s)"},
                                      AGE_COLUMN,
                                      {"Selector", .priority = 1},
                                      {0}},
    .fill_row = fill_row,
    .list_fixtures = list_fixtures,
    .start = service_repair_claims,
};
