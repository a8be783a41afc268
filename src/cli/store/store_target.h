/* The store that `listwatch store` works on: in a folder or an etcd that this process opens, or
 * behind a server. The commands do not know which. */
#pragma once

#include "store/etcd.h"
#include "json/json.h"

typedef struct store_target store_target;

/* With neither a folder nor etcd's URLs, the cluster that the connection flags choose. */
typedef struct store_place {
    const char *data_dir; /* if a server has it open, it is reached through that server */
    etcd_options etcd;
} store_place;

lw_error *store_target_open(store_target **out, const store_place *place, bool may_create);
void store_target_close(store_target *self);

/* One of the actions of store/admin.h. `query` is already escaped. */
lw_error *store_target_ask(json **out, arena *arena, store_target *self, const char *action,
                           const char *query);

/* Writes a backup to `descriptor`, and tells its size. */
lw_error *store_target_backup(int64_t *out, store_target *self, int descriptor);

/* Answers with the status after it. Unless `is_forced`, the store must be empty. */
lw_error *store_target_restore(json **out, arena *arena, store_target *self, bytes backup,
                               bool is_forced);
