/* Validation of Services. It sees one before its address and ports are allocated. */
#include "registry/kinds/addresses.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/service.h"
#include "registry/metadata.h"

#define ADDRESSES_PATH PATH_FIELD(SPEC_PATH, "clusterIPs")
#define FAMILIES_PATH PATH_FIELD(SPEC_PATH, "ipFamilies")
#define POLICY_PATH PATH_FIELD(SPEC_PATH, "ipFamilyPolicy")
#define SOURCE_RANGES "service.beta.kubernetes.io/load-balancer-source-ranges"
#define ONLY_FOR_BALANCERS "may only be used when `type` is 'LoadBalancer'"

enum {
    LONGEST_AFFINITY_SECONDS = 24 * 60 * 60
};

static bool is_repeated(causes *found, hash_map *seen, const json *port, const char *key) {
    return json_has(port, key) &&
           was_seen(seen, arena_printf(found->arena, "%s %s %s", key,
                                       json_to_text(found->arena, json_get(port, key)),
                                       json_text_at(port, "protocol")));
}

static void check_ports(causes *found, const json *spec) {
    const field_path *list_path = PATH_FIELD(SPEC_PATH, "ports");
    if (!service_is_headless(spec) && !service_is(spec, "ExternalName"))
        check_required(found, SPEC_PATH, spec, "ports");
    check_named_ports(found, list_path, json_get(spec, "ports"));

    hash_map names = {0};
    hash_map numbers = {0};
    JSON_EACH_ITEM(port, json_get(spec, "ports")) {
        const field_path *path = PATH_INDEX(list_path, port_index);
        check_range(found, path, port, "targetPort", 1, HIGHEST_PORT);
        check_member_name(found, path, port, "targetPort", name_check_port);
        if (json_has(port, "name") && was_seen(&names, json_text_at(port, "name")))
            cause_duplicate(found, PATH_FIELD(path, "name"), json_get(port, "name"));
        if (is_repeated(found, &numbers, port, "port"))
            cause_duplicate(found, path, port);
        if (is_repeated(found, &numbers, port, "nodePort"))
            cause_duplicate(found, PATH_FIELD(path, "nodePort"), json_get(port, "nodePort"));
        if (service_is(spec, "ClusterIP") && json_has(port, "nodePort"))
            cause_forbidden(found, PATH_FIELD(path, "nodePort"),
                            "may not be used when `type` is 'ClusterIP'");
    }
    hash_map_free(&names);
    hash_map_free(&numbers);
}

static void check_external_name(causes *found, const json *spec) {
    EACH_TEXT(key, TEXT_LIST("clusterIPs", "ipFamilies", "ipFamilyPolicy")) {
        if (json_has(spec, *key))
            cause_forbidden(found, PATH_FIELD(SPEC_PATH, *key),
                            "may not be set for ExternalName services");
    }
    const char *name = json_text_at(spec, "externalName");
    name = arena_copy(found->arena, name, strlen(name) - text_ends_with(name, "."));
    if (*name)
        check_name(found, PATH_FIELD(SPEC_PATH, "externalName"), name, name_check_dns_subdomain);
    else
        cause_required(found, PATH_FIELD(SPEC_PATH, "externalName"), NULL);
}

static void check_address_syntax(causes *found, const json *spec) {
    const json *addresses = json_get(spec, "clusterIPs");
    if (!json_equals(json_item(addresses, 0), json_get(spec, "clusterIP")))
        cause_invalid(found, ADDRESSES_PATH, addresses, "must begin with `clusterIP`");
    if (json_count(addresses) > 1 && !is_one_of_each_family(addresses))
        cause_invalid(found, ADDRESSES_PATH, addresses, "may hold only one IP for each IP family");
    if (!service_is_headless(spec))
        check_each_name(found, ADDRESSES_PATH, addresses, name_check_address);

    const json *families = json_get(spec, "ipFamilies");
    hash_map seen = {0};
    JSON_EACH_ITEM(family, families) {
        const field_path *path = PATH_INDEX(FAMILIES_PATH, family_index);
        if (!text_is_one_of(json_text(family), TEXT_LIST("IPv4", "IPv6")))
            cause_unsupported(found, path, family, TEXT_LIST("IPv4", "IPv6"));
        if (was_seen(&seen, json_text(family)))
            cause_duplicate(found, path, family);
        const json *address = json_item(addresses, family_index);
        const char *actual = address_family(json_text(address));
        if (*actual && !text_equal(actual, json_text(family)))
            cause_invalid(found, PATH_INDEX(ADDRESSES_PATH, family_index), address,
                          "must be an %s address", json_text(family));
    }
    hash_map_free(&seen);
    check_choice(found, SPEC_PATH, spec, "ipFamilyPolicy",
                 TEXT_LIST("PreferDualStack", "RequireDualStack", "SingleStack"));
}

static void check_families(causes *found, const json *spec) {
    const json *policy = json_get(spec, "ipFamilyPolicy");
    const json *families = json_get(spec, "ipFamilies");
    const json *second = json_item(json_get(spec, "clusterIPs"), 1);
    if (text_equal(json_text(policy), "SingleStack") && (second || json_count(families) > 1))
        cause_invalid(found, POLICY_PATH, policy, "must be dual-stack for two IP families");
    if (second && json_count(families) < 2)
        cause_invalid(found, PATH_INDEX(ADDRESSES_PATH, 1), second,
                      "this cluster has only " SERVICE_FAMILY);
    if (found->list || service_is_only_a_name(spec))
        return;

    if (text_equal(json_text(policy), "RequireDualStack"))
        cause_invalid(found, POLICY_PATH, policy, "this cluster is not configured for dual-stack");
    JSON_EACH_ITEM(family, families) {
        if (!text_equal(json_text(family), SERVICE_FAMILY))
            cause_invalid(found, PATH_INDEX(FAMILIES_PATH, family_index), family,
                          "not configured on this cluster");
    }
}

/* Faults in the addresses are reported alone, as the rest depends on them. */
static bool check_addresses(causes *found, const json *spec) {
    causes own = {found->arena};
    check_address_syntax(&own, spec);
    if (!own.list)
        check_families(&own, spec);
    if (own.list)
        *found = own;
    return !own.list;
}

static void check_load_balancer(causes *found, const json *spec) {
    const field_path *ranges_path = PATH_FIELD(SPEC_PATH, "LoadBalancerSourceRanges");
    JSON_EACH_ITEM(range, json_get(spec, "loadBalancerSourceRanges"))
        check_name(found, PATH_INDEX(ranges_path, range_index),
                   trimmed(found->arena, json_text(range)), name_check_network);
    if (service_is(spec, "LoadBalancer")) {
        check_member_name(found, SPEC_PATH, spec, "loadBalancerClass", name_check_qualified);
        return;
    }
    if (json_has(spec, "loadBalancerSourceRanges"))
        cause_forbidden(found, ranges_path, ONLY_FOR_BALANCERS);
    EACH_TEXT(key, TEXT_LIST("allocateLoadBalancerNodePorts", "loadBalancerClass")) {
        if (json_has(spec, *key))
            cause_forbidden(found, PATH_FIELD(SPEC_PATH, *key), ONLY_FOR_BALANCERS);
    }
}

static void check_annotations_of_service(causes *found, const json *service) {
    const field_path *path = PATH_FIELD(NULL, "metadata.annotations");
    const json *mode = annotation_of(service, TOPOLOGY_MODE);
    const json *hints = annotation_of(service, TOPOLOGY_HINTS);
    if (mode && hints && !json_equals(mode, hints))
        cause_invalid(found, PATH_KEY(path, TOPOLOGY_MODE), mode, "must match " TOPOLOGY_HINTS);

    const json *ranges = annotation_of(service, SOURCE_RANGES);
    if (!ranges || json_has(service, "spec.loadBalancerSourceRanges"))
        return;
    if (!service_is(json_get(service, "spec"), "LoadBalancer"))
        cause_forbidden(found, PATH_KEY(path, SOURCE_RANGES), ONLY_FOR_BALANCERS);
    for (const char *rest = text_or_null(trimmed(found->arena, json_text(ranges))); rest;) {
        size_t length = strcspn(rest, ",");
        check_name(found, PATH_KEY(path, SOURCE_RANGES),
                   trimmed(found->arena, arena_copy(found->arena, rest, length)),
                   name_check_network);
        rest = rest[length] ? rest + length + 1 : NULL;
    }
}

static void check_traffic(causes *found, const json *spec) {
    check_choice(found, SPEC_PATH, spec, "sessionAffinity", TEXT_LIST("ClientIP", "None"));
    check_range(found, PATH_FIELD(SPEC_PATH, "sessionAffinityConfig.clientIP"),
                json_at(spec, "sessionAffinityConfig.clientIP"), "timeoutSeconds", 1,
                LONGEST_AFFINITY_SECONDS);
    check_choice(found, SPEC_PATH, spec, "internalTrafficPolicy", TEXT_LIST("Cluster", "Local"));
    check_choice(found, SPEC_PATH, spec, "trafficDistribution",
                 TEXT_LIST("PreferClose", "PreferSameZone", "PreferSameNode"));
    check_each_name(found, PATH_FIELD(SPEC_PATH, "externalIPs"), json_get(spec, "externalIPs"),
                    name_check_endpoint_address);

    const json *policy = json_get(spec, "externalTrafficPolicy");
    if (service_is_reached_from_outside(spec))
        check_choice(found, SPEC_PATH, spec, "externalTrafficPolicy",
                     TEXT_LIST("Cluster", "Local"));
    else if (policy)
        cause_invalid(found, PATH_FIELD(SPEC_PATH, "externalTrafficPolicy"), policy,
                      "may only be set for externally-accessible services");

    const json *health_port = json_get(spec, "healthCheckNodePort");
    if (health_port && !service_has_health_check(spec))
        cause_invalid(found, PATH_FIELD(SPEC_PATH, "healthCheckNodePort"), health_port,
                      "is only for a LoadBalancer whose `externalTrafficPolicy` is 'Local'");
}

static void check_update(causes *found, const json *spec, const json *old) {
    if (!service_is(spec, "ExternalName") && !service_is(old, "ExternalName") &&
        has_changed(spec, old, "clusterIP"))
        cause_invalid(found, PATH_INDEX(ADDRESSES_PATH, 0), json_get(spec, "clusterIPs"),
                      "may not change once set");
    if (service_is(spec, "LoadBalancer") && service_is(old, "LoadBalancer"))
        check_immutable(found, SPEC_PATH, spec, old, "loadBalancerClass");
    if (service_has_health_check(spec) && service_has_health_check(old) &&
        has_changed(spec, old, "healthCheckNodePort"))
        cause_forbidden(found, PATH_FIELD(SPEC_PATH, "healthCheckNodePort"), "field is immutable");
}

static void check_status(causes *found, const json *service) {
    const field_path *list_path = PATH_FIELD(NULL, "status.loadBalancer.ingress");
    const json *list = json_at(service, "status.loadBalancer.ingress");
    if (list && !service_is(json_get(service, "spec"), "LoadBalancer")) {
        cause_forbidden(found, list_path, "may only be used when `spec.type` is 'LoadBalancer'");
        return;
    }
    JSON_EACH_ITEM(ingress, list) {
        const field_path *path = PATH_INDEX(list_path, ingress_index);
        check_member_name(found, path, ingress, "ip", name_check_address);
        check_member_name(found, path, ingress, "hostname", name_check_host);
        if (json_has(ingress, "ip"))
            check_choice(found, path, ingress, "ipMode", TEXT_LIST("Proxy", "VIP"));
        else if (json_has(ingress, "ipMode"))
            cause_forbidden(found, PATH_FIELD(path, "ipMode"), "may only be set with `ip`");
    }
}

void service_validate(causes *found, operation *op, const json *service, const json *old) {
    const json *spec = json_get(service, "spec");
    if (*op->subresource) {
        check_status(found, service);
        return;
    }
    if (service_is(spec, "ExternalName"))
        check_external_name(found, spec);
    else if (!check_addresses(found, spec))
        return;

    check_choice(found, SPEC_PATH, spec, "type",
                 TEXT_LIST("ClusterIP", "ExternalName", "LoadBalancer", "NodePort"));
    if (service_has_node_ports(spec) && service_is_headless(spec))
        cause_invalid(found, PATH_INDEX(ADDRESSES_PATH, 0), json_get(spec, "clusterIP"),
                      "may not be set to 'None' for %s services", json_text_at(spec, "type"));
    check_ports(found, spec);
    check_labels(found, PATH_FIELD(SPEC_PATH, "selector"), json_get(spec, "selector"));
    check_load_balancer(found, spec);
    check_traffic(found, spec);
    check_annotations_of_service(found, service);
    if (old)
        check_update(found, spec, json_get(old, "spec"));
}
