/* Which cluster IP and node ports a Service gets: those it asks for, or any that are free. */
#include "registry/kinds/addresses.h"
#include "registry/kinds/service.h"
#include "registry/kinds/service_claims.h"

#include <openssl/rand.h>

enum {
    FIRST_NODE_PORT = 30000,
    NODE_PORT_COUNT = 2768,
    /* The lowest values are handed out last, so that those who ask for one find it free. */
    LOW_NODE_PORTS = 86,
    LOW_ADDRESSES = 256,
    LOW_SHARE = 16, /* of a small network, a sixteenth */
    SHORTEST_PREFIX = 8,
    LONGEST_PREFIX = 29,
    MOST_GUESSES = 4,
};

typedef struct pool {
    const char *prefix;
    uint32_t first;
    uint32_t size;
    uint32_t low;
    const char *(*spell)(arena *arena, uint32_t value);
    json *taken; /* the claims, once guessing has failed; otherwise NULL */
    /* From then on one walk through the pool serves all of a Service's values. */
    uint32_t start;
    uint32_t passed;
} pool;

lw_error *service_check_network(const char *text) {
    network range;
    if (!name_check_strict_network(text) && network_parse(&range, text) &&
        range.bits == IPV4_BITS && range.prefix >= SHORTEST_PREFIX &&
        range.prefix <= LONGEST_PREFIX)
        return NULL;
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "the Services' network \"%s\" must be an IPv4 CIDR from /%d to /%d", text,
                        SHORTEST_PREFIX, LONGEST_PREFIX);
}

static network service_network(const registry *registry) {
    network range;
    network_parse(&range, registry->options.service_network);
    return range;
}

const char *service_first_address(arena *arena, const registry *registry) {
    network range = service_network(registry);
    return ipv4_text(arena, ipv4_number(&range) + 1);
}

/* It leaves out the network's own address, the first, and the broadcast address. */
static pool address_pool(const registry *registry) {
    network range = service_network(registry);
    uint32_t all = UINT32_C(1) << (IPV4_BITS - range.prefix);
    uint32_t low = all / LOW_SHARE < LOW_ADDRESSES ? all / LOW_SHARE : LOW_ADDRESSES;
    return (pool){ADDRESS_PREFIX, ipv4_number(&range) + 2, all - 3, low, ipv4_text};
}

static const char *port_text(arena *arena, uint32_t port) {
    return arena_printf(arena, "%u", port);
}

static uint32_t random_index(const operation *op, uint32_t bound) {
    uint32_t number = 0;
    if (!op->is_dry_run) /* which always gives the same answer */
        RAND_bytes((unsigned char *)&number, sizeof number);
    return number % bound;
}

static lw_error *claim_at(const char **out, operation *op, const pool *from, uint32_t index) {
    arena scratch = {0};
    const char *value = from->spell(&scratch, from->first + index);
    const char *key = arena_printf(&scratch, "%s%s", from->prefix, value);
    bool is_won = false;
    lw_error *err = NULL;
    if (!json_get(from->taken, key)) {
        err = claim_try(&is_won, op, key);
        json_set_boolean(from->taken, key, true);
    }
    *out = is_won ? arena_string(op->arena, value) : NULL;
    arena_free(&scratch);
    return err;
}

/* Guesses a few times. Only a crowded pool is worth reading whole. */
static lw_error *claim_any(const char **out, operation *op, pool *from, const char *what) {
    uint32_t high = from->size - from->low;
    lw_error *err = NULL;
    *out = NULL;
    for (int tries = 0; tries < MOST_GUESSES && !from->taken && !err && !*out; tries++)
        err = claim_at(out, op, from, from->low + random_index(op, high));
    if (!err && !*out && !from->taken) {
        err = claims_list(&from->taken, op->registry, op->arena, from->prefix);
        from->start = random_index(op, high);
    }

    while (from->passed < from->size && !err && !*out) {
        uint32_t i = from->passed++;
        err = claim_at(out, op, from, i < high ? from->low + (from->start + i) % high : i - high);
    }
    if (err || *out)
        return err;
    return error_with_code(HTTP_INTERNAL_ERROR, "InternalError",
                           "failed to allocate a %s: range is full", what);
}

static lw_error *refusal(const operation *op, const field_path *path, const json *value,
                         const char *why) {
    causes found = {op->arena};
    cause_invalid(&found, path, value, "%s", why);
    return causes_to_error(&found, (subject){"", "Service", op->name});
}

static bool may_ask_for(const operation *op, const char *text) {
    network range = service_network(op->registry);
    network address;
    if (!address_parse(&address, text) || !network_contains(&range, &address))
        return false;
    uint32_t offset = ipv4_number(&address) - ipv4_number(&range);
    if (offset == 1)
        return text_equal(op->namespace, API_SERVICE_NAMESPACE) &&
               text_equal(op->name, API_SERVICE_NAME);
    return offset > 1 && offset - 2 < address_pool(op->registry).size;
}

static lw_error *claim_address(operation *op, json *spec) {
    const field_path *path = PATH_FIELD(NULL, "spec.clusterIPs");
    const char *address = json_text_at(spec, "clusterIP");
    if (!*address) {
        pool addresses = address_pool(op->registry);
        lw_error *err = claim_any(&address, op, &addresses, "serviceIP");
        json_set_text(spec, "clusterIP", address);
        json_set(spec, "clusterIPs", json_build(op->arena, "[%s]", address));
        return err;
    }
    if (!may_ask_for(op, address))
        return refusal(op, path, json_get(spec, "clusterIPs"),
                       arena_printf(op->arena,
                                    "failed to allocate IP: it is reserved, or not in %s",
                                    op->registry->options.service_network));

    bool is_won = false;
    lw_error *err = claim_try(&is_won, op, claim_on_address(op->arena, spec));
    if (err || is_won)
        return err;
    return refusal(op, path, json_get(spec, "clusterIPs"),
                   "failed to allocate IP: provided IP is already allocated");
}

/* `why` stays NULL if the claim was made. */
static lw_error *claim_port(const char **why, operation *op, const json *port) {
    bool is_in_range =
        port->integer >= FIRST_NODE_PORT && port->integer < FIRST_NODE_PORT + NODE_PORT_COUNT;
    bool is_won = false;
    lw_error *err = is_in_range ? claim_try(&is_won, op, claim_on_port(op->arena, port)) : NULL;
    if (!is_in_range)
        *why = arena_printf(op->arena,
                            "provided port is not in the valid range. The range of valid ports is "
                            "%d-%d",
                            FIRST_NODE_PORT, FIRST_NODE_PORT + NODE_PORT_COUNT - 1);
    else if (!err && !is_won)
        *why = "provided port is already allocated";
    return err;
}

static lw_error *claim_any_port(operation *op, pool *ports, json *object, const char *key) {
    const char *text = NULL;
    int64_t number = 0;
    lw_error *err = claim_any(&text, op, ports, "nodePort");
    if (!err && text_to_int64(text, &number))
        json_set_integer(object, key, number);
    return err;
}

/* On creation, the protocols of one port share its node port. */
static lw_error *claim_node_ports(operation *op, pool *ports, json *spec, const json *old) {
    json *held = claims_of(op->arena, old);
    if (json_has(old, "spec.healthCheckNodePort"))
        json_remove(held, claim_on_port(op->arena, json_at(old, "spec.healthCheckNodePort")));
    json *by_port = json_new_object(op->arena);
    JSON_EACH_ITEM(port, json_get(spec, "ports")) {
        const json *asked = json_get(port, "nodePort");
        const char *key = claim_on_port(op->arena, asked);
        const char *number = json_to_text(op->arena, json_get(port, "port"));
        if (!asked || json_get(held, key) || json_equals(json_get(by_port, number), asked))
            continue;
        const char *why = NULL;
        lw_error *err = claim_port(&why, op, asked);
        const field_path *path = PATH_INDEX(PATH_FIELD(NULL, "spec.ports"), port_index);
        if (err || why)
            return err ? err : refusal(op, PATH_FIELD(path, "nodePort"), asked, why);
        if (old)
            json_set_boolean(held, key, true);
        else if (!json_get(by_port, number))
            json_set(by_port, number, json_get(port, "nodePort"));
    }

    JSON_EACH_ITEM(port, service_wants_node_ports(spec) ? json_get(spec, "ports") : NULL) {
        const char *number = json_to_text(op->arena, json_get(port, "port"));
        if (!json_has(port, "nodePort") && !json_set(port, "nodePort", json_get(by_port, number))) {
            lw_error *err = claim_any_port(op, ports, port, "nodePort");
            if (err)
                return err;
            if (!old)
                json_set(by_port, number, json_get(port, "nodePort"));
        }
    }
    return NULL;
}

static lw_error *claim_health_check_port(operation *op, pool *ports, json *spec) {
    const json *asked = json_get(spec, "healthCheckNodePort");
    if (!asked)
        return claim_any_port(op, ports, spec, "healthCheckNodePort");
    const char *why = NULL;
    lw_error *err = claim_port(&why, op, asked);
    if (!why)
        return err;
    const char *message =
        arena_printf(op->arena, "failed to allocate healthCheckNodePort: %s", why);
    return status_add_cause(error_with_code(HTTP_INTERNAL_ERROR, "InternalError", "%s", message),
                            NULL, NULL, message);
}

lw_error *service_claim(operation *op, json *service, const json *old) {
    json *spec = json_get(service, "spec");
    if (op->claims) /* of an attempt that came to nothing */
        service_release(op, NULL);
    op->claims = json_new_object(op->arena);
    op->claims_in_use = NULL;

    pool ports = {PORT_PREFIX, FIRST_NODE_PORT, NODE_PORT_COUNT, LOW_NODE_PORTS, port_text};
    lw_error *err = NULL;
    if (!service_is(spec, "ExternalName") && !service_is_headless(spec) &&
        !json_has(old, "spec.clusterIP"))
        err = claim_address(op, spec);
    if (!err && service_has_health_check(spec) && !json_has(old, "spec.healthCheckNodePort"))
        err = claim_health_check_port(op, &ports, spec);
    if (!err && service_has_node_ports(spec))
        err = claim_node_ports(op, &ports, spec, old);
    return err;
}
