/* The registry applies the rules of the API to each write on its way to the store.
 *
 *   conform.c   an object as sent  ->  typed, pruned and defaulted
 *   create.c, update.c, patch.c, delete.c   what each verb makes of the current object
 *   storage.c   read the cache, decide, compare and swap
 *   kinds/      what is special about each kind, as the hooks of rules.h */
#pragma once

#include "registry/catalog.h"
#include "registry/key_lock.h"

typedef struct registry_options {
    store *store;
    cache *cache;
    struct tracer *tracer;
    loop *loop;                       /* for work that no request asked for */
    int port;                         /* that the server listens on */
    bool is_exposed;                  /* it listens beyond loopback */
    bool allows_unenforced_admission; /* even then */
    int64_t event_lifetime_seconds;
    const struct token_file *tokens; /* may be NULL */
    struct signer *signer;           /* of service account tokens */
    const char *token_issuer; /* and the audience that the API itself is; NULL for the usual one */
    const char *service_network; /* an IPv4 CIDR; NULL for the usual one */
} registry_options;

typedef struct serving serving;

typedef struct registry {
    registry_options options;
    catalog *catalog;
    key_locks locks;
    resource *builtins; /* in the order of builtin_resources */
    list keepers;
    struct policy *policy;
    struct aggregator *aggregator; /* of cluster roles; its keeper owns it */
    serving *serving;              /* the custom resources; see custom/serving.h */
} registry;

/* Suspends. Serves the built-in resources, and creates the objects that every cluster has. */
lw_error *registry_open(registry **out, const registry_options *options);

/* Suspends. No request may be running. */
void registry_close(registry *self);

/* Whether other servers may write to the store, so that the cache can lack acknowledged writes. */
bool registry_is_shared(const registry *self);

/* The preferred version of a built-in resource, which must exist. It needs no reference. */
resource *registry_builtin(registry *self, const char *group, const char *plural);

/* The cached object, or NULL. `namespace` is "" for a cluster-scoped one. */
json *registry_peek(const resource *source, arena *arena, const char *namespace, const char *name);

/* Suspends. Like registry_peek(), but it believes a miss only once the cache has caught up. */
lw_error *registry_look_up(json **out, registry *self, const resource *source, arena *arena,
                           const char *namespace, const char *name);

/* Suspends. The same, for a reader that need not parse it. The result is a reference, or NULL. */
lw_error *registry_find_record(record **out, registry *self, const resource *source,
                               const char *key);

/* Suspends until the cache holds every acknowledged write. */
lw_error *registry_catch_up(registry *self);

/* Suspends until the cache has reached a revision that a client named; a 504 if it does not soon.
 */
lw_error *registry_await(registry *self, int64_t revision);

/* namespace/name, or the name alone. */
const char *object_key(arena *arena, const char *namespace, const char *name);
