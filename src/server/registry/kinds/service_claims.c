#include "registry/kinds/service_claims.h"

#include "cache/snapshot.h"
#include "log.h"
#include "registry/kinds/addresses.h"
#include "registry/kinds/service.h"
#include "registry/metadata.h"
#include "registry/storage.h"

#include <inttypes.h>

#define MANAGED_BY "ipaddress.kubernetes.io/managed-by"
#define ALLOCATOR "ipallocator.k8s.io"

enum {
    ANY_REVISION = -1
};

const char *claim_on_port(arena *arena, const json *value) {
    return value ? arena_printf(arena, PORT_PREFIX "%" PRId64, value->integer) : NULL;
}

const char *claim_on_address(arena *arena, const json *spec) {
    network address;
    if (!address_parse(&address, json_text_at(spec, "clusterIP")))
        return NULL;
    return arena_printf(arena, ADDRESS_PREFIX "%s", ipv4_text(arena, ipv4_number(&address)));
}

static void note_key(json *keys, const char *key) {
    if (key)
        json_set_boolean(keys, key, true);
}

json *claims_of(arena *arena, const json *service) {
    const json *spec = json_get(service, "spec");
    json *keys = json_new_object(arena);
    note_key(keys, claim_on_address(arena, spec));
    note_key(keys, claim_on_port(arena, json_get(spec, "healthCheckNodePort")));
    JSON_EACH_ITEM(port, json_get(spec, "ports"))
        note_key(keys, claim_on_port(arena, json_get(port, "nodePort")));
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

static json *parse_claim(arena *arena, bytes text) {
    json *claim = NULL;
    lw_error_free(json_parse(&claim, arena, text));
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
        const json *holder = json_at(parse_claim(&scratch, page.entries->value), "spec.parentRef");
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

/* Makes a claim if `revision` is 0, and otherwise drops it, provided that the holder is at
 * `holder_revision`, or that is ANY_REVISION. LW_ERROR_CONFLICT if either has changed. */
static lw_error *swap_claim(int64_t *out, const operation *op, const char *key, int64_t revision,
                            int64_t holder_revision) {
    const store_guard holder = {arena_printf(op->arena, "%s%s", op->resource->api->key_prefix,
                                             object_key(op->arena, op->namespace, op->name)),
                                holder_revision};
    const store_change change = {
        .key = key,
        .value = bytes_of(revision ? NULL : json_to_text(op->arena, new_claim(op, key))),
        .expected_revision = revision,
        .user = op->user->name,
        .guards = &holder,
        .guard_count = holder_revision != ANY_REVISION,
    };
    return store_write(out, op->registry->options.store, &change);
}

/* `service` is the holder as it was found, or NULL. If that has changed, its writer sees to it. */
static lw_error *settle_claim(const operation *op, const char *key, int64_t revision,
                              const json *service) {
    int64_t ignored = 0;
    return lw_error_ignore(swap_claim(&ignored, op, key, revision, object_revision(service)),
                           LW_ERROR_CONFLICT);
}

lw_error *claim_try(bool *is_won, operation *op, const char *key) {
    *is_won = false;
    if (json_get(op->claims, key))
        return NULL;
    claim_state state;
    lw_error *err = read_claim(&state, op, key);
    if (!err && !state.revision && !op->is_dry_run) {
        state.is_ours = true;
        err = swap_claim(&state.revision, op, key, 0, ANY_REVISION);
    }
    if (lw_error_is(err, LW_ERROR_CONFLICT)) { /* the winner may be writing the same Service */
        lw_error_free(err);
        return claim_try(is_won, op, key);
    }

    /* One in our name that the Service does not use is new, or left over from a failed write. */
    if (state.is_ours && !op->claims_in_use)
        op->claims_in_use = claims_of(op->arena, current_service(op));
    *is_won = !err && (!state.revision || (state.is_ours && !json_get(op->claims_in_use, key)));
    if (*is_won)
        json_set_integer(op->claims, key, state.revision);
    return err;
}

static lw_error *drop_claims(const operation *op, const json *keys) {
    lw_error *err = registry_catch_up(op->registry);
    const json *service = current_service(op);
    const json *needed = claims_of(op->arena, service);
    JSON_EACH_MEMBER(each, keys) {
        claim_state state = {0};
        if (!err && !json_get(needed, each->key))
            err = read_claim(&state, op, each->key);
        if (state.is_ours)
            err = settle_claim(op, each->key, state.revision, service);
    }
    return err;
}

void service_release(operation *op, const json *old) {
    json *spare = claims_of(op->arena, old);
    JSON_EACH_MEMBER(each, op->claims)
        note_key(spare, each->key);
    op->claims = NULL;
    JSON_EACH_MEMBER(each, claims_of(op->arena, current_service(op)))
        json_remove(spare, each->key);

    lw_error *err = json_count(spare) > 0 && !op->is_dry_run ? drop_claims(op, spare) : NULL;
    if (err)
        log_warn("a cluster IP or node port stays taken until the next start",
                 LOG_TEXT("service", op->name), LOG_CAUSE(err));
    lw_error_free(err);
}

lw_error *service_reclaim(operation *op, const json *ip_address) {
    const operation holder = on_holder(op->registry, op->arena, ip_address);
    const json *service = current_service(&holder);
    const char *key = claim_on_address(op->arena, json_get(service, "spec"));
    if (!key || !text_equal(key + strlen(ADDRESS_PREFIX), op->name))
        return NULL;
    return settle_claim(&holder, key, 0, service);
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
        JSON_EACH_MEMBER(key, claims_of(arena, service))
            json_append_member(needed, key->key, claim);
    }
    snapshot_free(services);
    json_sort_members(needed);
    return needed;
}

lw_error *claims_list(json **out, registry *registry, arena *arena, const char *prefix) {
    store_range range = {.prefix = prefix};
    store_page page = {.has_more = true};
    *out = json_new_object(arena);
    while (page.has_more) {
        lw_error *err = store_read(&page, registry->options.store, arena, &range);
        if (err)
            return err;
        for (size_t i = 0; i < page.count; i++) {
            const store_entry *entry = &page.entries[i];
            json *claim = json_set(*out, entry->key, json_new_object(arena));
            json_set_integer(claim, "revision", entry->revision);
            json_set(claim, "text", json_new_text_from_bytes(arena, entry->value));
            range.after = entry->key;
        }
    }
    return NULL;
}

/* Makes or drops a claim, unless another server has changed its holder's needs meanwhile. */
static lw_error *mend_claim(const operation *holder, const char *key, int64_t revision) {
    const json *service = current_service(holder);
    bool is_needed = json_get(claims_of(holder->arena, service), key) != NULL;
    return is_needed == (revision == 0) ? settle_claim(holder, key, revision, service) : NULL;
}

/* Makes the claims under a prefix those that are needed. IPAddresses of others' making stay. */
static lw_error *repair(registry *registry, arena *arena, const char *prefix, const json *needed) {
    json *existing = NULL;
    lw_error *err = claims_list(&existing, registry, arena, prefix);
    JSON_EACH_MEMBER(each, existing) {
        if (err || json_get(needed, each->key))
            continue;
        const json *claim = parse_claim(arena, bytes_of(json_text_at(each->value, "text")));
        const json *manager = json_get(json_at(claim, "metadata.labels"), MANAGED_BY);
        const operation holder = on_holder(registry, arena, claim);
        if (text_equal(prefix, PORT_PREFIX) || text_equal(json_text(manager), ALLOCATOR))
            err = mend_claim(&holder, each->key, json_integer_at(each->value, "revision", 0));
    }
    JSON_EACH_MEMBER(each, needed) {
        if (err || !text_starts_with(each->key, prefix) || json_get(existing, each->key))
            continue;
        const operation holder = on_holder(registry, arena, each->value);
        err = mend_claim(&holder, each->key, 0);
    }
    return err;
}

lw_error *service_repair_claims(registry *registry) {
    arena scratch = {0};
    json *needed = list_needed(registry, &scratch);
    lw_error *err = repair(registry, &scratch, ADDRESS_PREFIX, needed);
    if (!err)
        err = repair(registry, &scratch, PORT_PREFIX, needed);
    arena_free(&scratch);
    return lw_error_wrap(err, "cannot check the cluster IPs and node ports in use");
}
