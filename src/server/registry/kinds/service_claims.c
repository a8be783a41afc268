/* Cluster IPs and node ports.
 *
 * A Service may use a value only while it holds the claim: a key of the store that is named after
 * the value, created by compare-and-swap, and names its holder. So values are unique among any
 * number of writers and servers. The claim on an address is its IPAddress object.
 *
 * A claim is made before the Service is written, and dropped after the Service has ceased to use
 * it, both with the Service's key locked. A crash in between leaves a claim too many, never one too
 * few, and the next start drops it. That sweep assumes that no other server is amid a write. */
#include "cache/snapshot.h"
#include "log.h"
#include "registry/kinds/addresses.h"
#include "registry/kinds/service.h"
#include "registry/metadata.h"

#include <inttypes.h>
#include <openssl/rand.h>

#define ADDRESS_PREFIX "/registry/ipaddresses/"
#define PORT_PREFIX "/registry/ranges/nodeports/"
#define MANAGED_BY "ipaddress.kubernetes.io/managed-by"
#define ALLOCATOR "ipallocator.k8s.io"

enum {
    FIRST_NODE_PORT = 30000,
    NODE_PORT_COUNT = 2768,
    /* The lowest values are handed out last, so that those who ask for one find it free. */
    LOW_NODE_PORTS = 86,
    LOW_ADDRESSES = 256,
};

typedef struct pool {
    const char *prefix;
    uint32_t size;
    uint32_t low;
    const char *(*value_at)(arena *arena, uint32_t index);
} pool;

static network service_network(void) {
    network range;
    network_parse(&range, SERVICE_NETWORK);
    return range;
}

static uint32_t number_of(const network *address) {
    uint32_t number = 0;
    for (int i = 0; i < IPV4_BITS / 8; i++)
        number = number << 8 | address->bytes[i];
    return number;
}

static const char *address_text(arena *arena, uint32_t number) {
    return arena_printf(arena, "%u.%u.%u.%u", number >> 24, number >> 16 & UINT8_MAX,
                        number >> 8 & UINT8_MAX, number & UINT8_MAX);
}

const char *service_first_address(arena *arena) {
    network range = service_network();
    return address_text(arena, number_of(&range) + 1);
}

/* The pool leaves out the network's own address, the first, and the broadcast address. */
static const char *address_at(arena *arena, uint32_t index) {
    network range = service_network();
    return address_text(arena, number_of(&range) + 2 + index);
}

static pool address_pool(void) {
    uint32_t size = (UINT32_C(1) << (IPV4_BITS - service_network().prefix)) - 3;
    return (pool){ADDRESS_PREFIX, size, LOW_ADDRESSES, address_at};
}

static const char *port_at(arena *arena, uint32_t index) {
    return arena_printf(arena, "%u", FIRST_NODE_PORT + index);
}

static const pool port_pool = {PORT_PREFIX, NODE_PORT_COUNT, LOW_NODE_PORTS, port_at};

/* NULL if `value` is absent. */
static const char *port_key(arena *arena, const json *value) {
    return value ? arena_printf(arena, PORT_PREFIX "%" PRId64, value->integer) : NULL;
}

/* NULL if it has no address. */
static const char *address_key(arena *arena, const json *spec) {
    network address;
    if (!address_parse(&address, json_text_at(spec, "clusterIP")))
        return NULL;
    return arena_printf(arena, ADDRESS_PREFIX "%s", address_text(arena, number_of(&address)));
}

static void note_key(json *keys, const char *key) {
    if (key)
        json_set_boolean(keys, key, true);
}

/* The claims that a Service needs, as the keys of an object. `service` may be NULL. */
static json *keys_of(arena *arena, const json *service) {
    const json *spec = json_get(service, "spec");
    json *keys = json_new_object(arena);
    note_key(keys, address_key(arena, spec));
    note_key(keys, port_key(arena, json_get(spec, "healthCheckNodePort")));
    JSON_EACH_ITEM(port, json_get(spec, "ports"))
        note_key(keys, port_key(arena, json_get(port, "nodePort")));
    return keys;
}

static json *current_service(const operation *op) {
    return registry_peek(op->resource, op->arena, op->namespace, op->name);
}

/* An operation on the Service that a claim names. */
static operation on_holder(registry *registry, arena *arena, const json *claim) {
    return operation_by_server(registry, arena, registry_builtin(registry, "", "services"),
                               json_text_at(claim, "spec.parentRef.namespace"),
                               json_text_at(claim, "spec.parentRef.name"));
}

static json *parse_claim(arena *arena, const store_entry *entry) {
    json *claim = NULL;
    lw_error_free(json_parse(&claim, arena, entry->value));
    return claim;
}

typedef struct claim_state {
    int64_t revision; /* 0 if nobody holds it */
    bool is_ours;
} claim_state;

static lw_error *read_claim(claim_state *out, const operation *op, const char *key) {
    arena scratch = {0};
    store_page page;
    lw_error *err = store_read(&page, op->registry->options.store, &scratch,
                               &(store_range){.prefix = key, .most = 1});
    *out = (claim_state){0};
    if (!err && page.count > 0 && text_equal(page.entries->key, key)) {
        const json *holder = json_at(parse_claim(&scratch, page.entries), "spec.parentRef");
        out->revision = page.entries->revision;
        out->is_ours = text_equal(json_text_at(holder, "resource"), "services") &&
                       text_equal(json_text_at(holder, "namespace"), op->namespace) &&
                       text_equal(json_text_at(holder, "name"), op->name);
    }
    arena_free(&scratch);
    return err;
}

static json *new_claim(const operation *op, const char *key) {
    json *claim = json_build(op->arena,
                             "{spec: {parentRef: {resource: 'services', namespace: %s, name: %s}}}",
                             op->namespace, op->name);
    if (!text_starts_with(key, ADDRESS_PREFIX))
        return claim;
    json_set_text(claim, "apiVersion", "networking.k8s.io/v1");
    json_set_text(claim, "kind", "IPAddress");
    json_set(claim, "metadata",
             json_build(op->arena,
                        "{name: %s, labels: {'ipaddress.kubernetes.io/ip-family': %s, %s: %s}}",
                        key + strlen(ADDRESS_PREFIX), SERVICE_FAMILY, MANAGED_BY, ALLOCATOR));
    metadata_stamp_new(claim);
    return claim;
}

/* Makes a claim if `revision` is 0, and otherwise drops it. LW_ERROR_CONFLICT if it has changed. */
static lw_error *swap_claim(const operation *op, const char *key, int64_t revision) {
    const store_change change = {
        .key = key,
        .value = bytes_of(revision ? NULL : json_to_text(op->arena, new_claim(op, key))),
        .expected_revision = revision,
        .user = op->user->name,
    };
    int64_t ignored = 0;
    return store_write(&ignored, op->registry->options.store, &change);
}

static lw_error *try_to_claim(bool *is_won, operation *op, const char *key) {
    claim_state state;
    lw_error *err = read_claim(&state, op, key);
    *is_won = false;
    if (err || json_get(op->claims, key))
        return err;

    /* One in our name that the Service does not use is left over from a write that failed. */
    if (state.revision)
        *is_won = state.is_ours && !json_get(keys_of(op->arena, current_service(op)), key);
    else if (!op->is_dry_run)
        err = swap_claim(op, key, 0);
    *is_won |= !state.revision && !err;
    if (*is_won)
        note_key(op->claims, key);
    return error_unless(err, LW_ERROR_CONFLICT);
}

static lw_error *claim_any(const char **out, operation *op, const pool *from, const char *what) {
    uint32_t high = from->size - from->low;
    uint32_t start = 0;
    if (!op->is_dry_run) /* which always gives the same answer */
        RAND_bytes((unsigned char *)&start, sizeof start);
    for (uint32_t tries = 0; tries < from->size; tries++) {
        uint32_t index = tries < high ? from->low + (start % high + tries) % high : tries - high;
        bool is_won = false;
        *out = from->value_at(op->arena, index);
        lw_error *err =
            try_to_claim(&is_won, op, arena_printf(op->arena, "%s%s", from->prefix, *out));
        if (err || is_won)
            return err;
    }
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
    network range = service_network();
    network address;
    if (!address_parse(&address, text) || !network_contains(&range, &address))
        return false;
    uint32_t offset = number_of(&address) - number_of(&range);
    if (offset == 1)
        return text_equal(op->namespace, API_SERVICE_NAMESPACE) &&
               text_equal(op->name, API_SERVICE_NAME);
    return offset > 1 && offset - 2 < address_pool().size;
}

static lw_error *claim_address(operation *op, json *spec) {
    const field_path *path = PATH_FIELD(NULL, "spec.clusterIPs");
    const char *address = json_text_at(spec, "clusterIP");
    if (!*address) {
        const pool addresses = address_pool();
        lw_error *err = claim_any(&address, op, &addresses, "serviceIP");
        json_set_text(spec, "clusterIP", address);
        json_set(spec, "clusterIPs", json_build(op->arena, "[%s]", address));
        return err;
    }
    if (!may_ask_for(op, address))
        return refusal(op, path, json_get(spec, "clusterIPs"),
                       "failed to allocate IP: it is reserved, or not in " SERVICE_NETWORK);

    bool is_won = false;
    lw_error *err = try_to_claim(&is_won, op, address_key(op->arena, spec));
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
    lw_error *err = is_in_range ? try_to_claim(&is_won, op, port_key(op->arena, port)) : NULL;
    if (!is_in_range)
        *why = arena_printf(op->arena,
                            "provided port is not in the valid range. The range of valid ports is "
                            "%d-%d",
                            FIRST_NODE_PORT, FIRST_NODE_PORT + NODE_PORT_COUNT - 1);
    else if (!err && !is_won)
        *why = "provided port is already allocated";
    return err;
}

static lw_error *claim_any_port(operation *op, json *object, const char *key) {
    const char *text = NULL;
    int64_t number = 0;
    lw_error *err = claim_any(&text, op, &port_pool, "nodePort");
    if (!err && text_to_int64(text, &number))
        json_set_integer(object, key, number);
    return err;
}

/* On creation, the protocols of one port share its node port. */
static lw_error *claim_node_ports(operation *op, json *spec, const json *old) {
    json *held = keys_of(op->arena, old);
    if (json_has(old, "spec.healthCheckNodePort"))
        json_remove(held, port_key(op->arena, json_at(old, "spec.healthCheckNodePort")));
    json *by_port = json_new_object(op->arena);
    JSON_EACH_ITEM(port, json_get(spec, "ports")) {
        const json *asked = json_get(port, "nodePort");
        const char *key = port_key(op->arena, asked);
        const char *number = json_to_text(op->arena, json_get(port, "port"));
        if (!asked || json_get(held, key) || json_equals(json_get(by_port, number), asked))
            continue;
        const char *why = NULL;
        lw_error *err = claim_port(&why, op, asked);
        const field_path *path = PATH_INDEX(PATH_FIELD(NULL, "spec.ports"), port_index);
        if (err || why)
            return err ? err : refusal(op, PATH_FIELD(path, "nodePort"), asked, why);
        if (old)
            note_key(held, key);
        else if (!json_get(by_port, number))
            json_set(by_port, number, json_get(port, "nodePort"));
    }

    JSON_EACH_ITEM(port, service_wants_node_ports(spec) ? json_get(spec, "ports") : NULL) {
        const char *number = json_to_text(op->arena, json_get(port, "port"));
        if (!json_has(port, "nodePort") && !json_set(port, "nodePort", json_get(by_port, number))) {
            lw_error *err = claim_any_port(op, port, "nodePort");
            if (err)
                return err;
            if (!old)
                json_set(by_port, number, json_get(port, "nodePort"));
        }
    }
    return NULL;
}

static lw_error *claim_health_check_port(operation *op, json *spec) {
    const json *asked = json_get(spec, "healthCheckNodePort");
    if (!asked)
        return claim_any_port(op, spec, "healthCheckNodePort");
    const char *why = NULL;
    lw_error *err = claim_port(&why, op, asked);
    if (!why)
        return err;
    const char *message =
        arena_printf(op->arena, "failed to allocate healthCheckNodePort: %s", why);
    return status_add_cause(error_with_code(HTTP_INTERNAL_ERROR, "InternalError", "%s", message),
                            NULL, NULL, message);
}

static lw_error *drop_claims(const operation *op, const json *keys) {
    lw_error *err = registry_catch_up(op->registry);
    const json *needed = keys_of(op->arena, current_service(op));
    JSON_EACH_MEMBER(each, keys) {
        claim_state state = {0};
        if (!err && !json_get(needed, each->key))
            err = read_claim(&state, op, each->key);
        if (state.is_ours)
            err = error_unless(swap_claim(op, each->key, state.revision), LW_ERROR_CONFLICT);
    }
    return err;
}

void service_release(operation *op, const json *old) {
    json *spare = keys_of(op->arena, old);
    JSON_EACH_MEMBER(each, op->claims)
        note_key(spare, each->key);
    op->claims = NULL;
    JSON_EACH_MEMBER(each, keys_of(op->arena, current_service(op)))
        json_remove(spare, each->key);

    lw_error *err = json_count(spare) > 0 && !op->is_dry_run ? drop_claims(op, spare) : NULL;
    if (err)
        log_warn("a cluster IP or node port stays taken until the next start",
                 LOG_TEXT("service", op->name), LOG_CAUSE(err));
    lw_error_free(err);
}

lw_error *service_claim(operation *op, json *service, const json *old) {
    json *spec = json_get(service, "spec");
    if (op->claims) /* of an attempt that came to nothing */
        service_release(op, NULL);
    op->claims = json_new_object(op->arena);

    lw_error *err = NULL;
    if (!service_is(spec, "ExternalName") && !service_is_headless(spec) &&
        !json_has(old, "spec.clusterIP"))
        err = claim_address(op, spec);
    if (!err && service_has_health_check(spec) && !json_has(old, "spec.healthCheckNodePort"))
        err = claim_health_check_port(op, spec);
    if (!err && service_has_node_ports(spec))
        err = claim_node_ports(op, spec, old);
    return err;
}

lw_error *service_reclaim(operation *op, const json *ip_address) {
    const operation holder = on_holder(op->registry, op->arena, ip_address);
    const char *key = address_key(op->arena, json_get(current_service(&holder), "spec"));
    if (!key || !text_equal(key + strlen(ADDRESS_PREFIX), op->name))
        return NULL;
    return error_unless(swap_claim(&holder, key, 0), LW_ERROR_CONFLICT);
}

/* The claim that each Service should have, by key. */
static json *list_needed(registry *registry, arena *arena) {
    static const filter everything;
    json *needed = json_new_object(arena);
    snapshot *services = snapshot_now(registry_builtin(registry, "", "services")->collection);
    scan walk = scan_begin(services, &everything, NULL);
    for (record *each; (each = scan_next(&walk));) {
        const json *service = record_parse(each, arena);
        json *claim = json_build(arena, "{spec: {parentRef: %j}}", json_get(service, "metadata"));
        JSON_EACH_MEMBER(key, keys_of(arena, service))
            json_append_member(needed, key->key, claim);
    }
    snapshot_free(services);
    json_sort_members(needed);
    return needed;
}

/* Drops the claims that nobody needs, and strikes the others off `needed`. */
static lw_error *sweep(registry *registry, arena *arena, const char *prefix, json *needed) {
    store_range range = {.prefix = prefix};
    store_page page = {.has_more = true};
    lw_error *err = NULL;
    while (!err && page.has_more) {
        err = store_read(&page, registry->options.store, arena, &range);
        for (size_t i = 0; !err && i < page.count; i++) {
            const store_entry *entry = &page.entries[i];
            const json *claim = parse_claim(arena, entry);
            const json *manager = json_get(json_at(claim, "metadata.labels"), MANAGED_BY);
            const operation holder = on_holder(registry, arena, claim);
            if (json_get(needed, entry->key))
                json_set(needed, entry->key, json_new_null(arena));
            else if (text_equal(prefix, PORT_PREFIX) || text_equal(json_text(manager), ALLOCATOR))
                err = error_unless(swap_claim(&holder, entry->key, entry->revision),
                                   LW_ERROR_CONFLICT);
            range.after = entry->key;
        }
    }
    return err;
}

lw_error *service_repair_claims(registry *registry) {
    arena scratch = {0};
    json *needed = list_needed(registry, &scratch);
    lw_error *err = sweep(registry, &scratch, ADDRESS_PREFIX, needed);
    if (!err)
        err = sweep(registry, &scratch, PORT_PREFIX, needed);
    JSON_EACH_MEMBER(missing, needed) {
        if (err || json_is_absent(missing->value))
            continue;
        const operation holder = on_holder(registry, &scratch, missing->value);
        err = error_unless(swap_claim(&holder, missing->key, 0), LW_ERROR_CONFLICT);
    }
    arena_free(&scratch);
    return lw_error_wrap(err, "cannot check the cluster IPs and node ports in use");
}
