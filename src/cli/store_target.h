/* The store that `listwatch store` works on: in a folder that this process opens, or behind a
 * server. The commands do not know which. */
#pragma once

#include "json/json.h"

typedef struct store_target store_target;

/* With a NULL `data_dir`, the cluster that the connection flags choose. A folder that a server has
 * open is reached through that server. */
lw_error *store_target_open(store_target **out, const char *data_dir, bool may_create);
void store_target_close(store_target *self);

/* One of the actions of store/admin.h. `query` is already escaped. */
lw_error *store_target_ask(json **out, arena *arena, store_target *self, const char *action,
                           const char *query);

/* Writes a backup to `descriptor`, and tells its size. */
lw_error *store_target_backup(int64_t *out, store_target *self, int descriptor);

/* Answers with the status after it. */
lw_error *store_target_restore(json **out, arena *arena, store_target *self, bytes backup);
