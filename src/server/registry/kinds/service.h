/* What the files about Services share. `spec` is a Service's, and may be NULL. */
#pragma once

#include "registry/rules.h"

/* Every cluster IP is in this network. Its first address is the Service `kubernetes`. */
#define USUAL_SERVICE_NETWORK "10.0.0.0/16"
#define SERVICE_FAMILY "IPv4"
#define API_SERVICE_NAMESPACE "default"
#define API_SERVICE_NAME "kubernetes"
#define TOPOLOGY_HINTS "service.kubernetes.io/topology-aware-hints"
#define TOPOLOGY_MODE "service.kubernetes.io/topology-mode"

static inline bool service_is(const json *spec, const char *type) {
    return text_equal(json_text_at(spec, "type"), type);
}

static inline bool service_is_headless(const json *spec) {
    return text_equal(json_text(json_item(json_get(spec, "clusterIPs"), 0)), "None");
}

/* Nothing about it depends on this cluster's addresses, so it may be of any IP family. */
static inline bool service_is_only_a_name(const json *spec) {
    return service_is_headless(spec) && !json_has(spec, "selector");
}

static inline bool service_has_node_ports(const json *spec) {
    return service_is(spec, "NodePort") || service_is(spec, "LoadBalancer");
}

static inline bool service_wants_node_ports(const json *spec) {
    return service_is(spec, "NodePort") || (service_is(spec, "LoadBalancer") &&
                                            json_true_at(spec, "allocateLoadBalancerNodePorts"));
}

static inline bool service_has_health_check(const json *spec) {
    return service_is(spec, "LoadBalancer") &&
           text_equal(json_text_at(spec, "externalTrafficPolicy"), "Local");
}

static inline bool service_is_reached_from_outside(const json *spec) {
    return service_has_node_ports(spec) ||
           (service_is(spec, "ClusterIP") && json_has(spec, "externalIPs"));
}

/* service_checks.c */
void service_validate(causes *found, operation *op, const json *service, const json *old);

/* service_allocate.c */
lw_error *service_claim(operation *op, json *service, const json *old);
const char *service_first_address(arena *arena, const registry *registry);

/* Whether cluster IPs can be handed out from that CIDR. */
lw_error *service_check_network(const char *text);
