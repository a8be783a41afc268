/* What `listwatch store` can ask, as JSON. The server's routes and the command, when it opens the
 * folder itself, both come here. docs/store.md lists the parameters and the answers. */
#pragma once

#include "store/embedded.h"
#include "json/json.h"

/* Refuses an action that this kind of store does not have, and a parameter that the action does
 * not take. `query` is a URL's. */
lw_error *store_admin_check(arena *arena, store *store, const char *action, const char *query);

/* Suspends. Any action that has passed the check but backup, which has no answer but itself. Only
 * a restore reads `body`. An error that the request caused has an HTTP status. */
lw_error *store_admin_run(json **out, arena *arena, store *store, const char *action,
                          const char *query, backup_source body);

/* The HTTP method of an action, backup included; NULL if there is no such action. */
const char *store_admin_method(const char *action);

/* A backup of either kind of store, as in embedded.h. One of the two is set. */
typedef struct store_backup {
    embedded_backup *of_embedded;
    struct etcd_backup *of_etcd;
} store_backup;

lw_error *store_backup_start(store_backup *out, store *store);
lw_error *store_backup_next(buffer *out, bool *is_last, store_backup *self);
void store_backup_end(store_backup *self);
