/* One resource of an imagined server, as a source for informers. Objects are in the namespace "ns".
 * Every call is safe on any thread, and rides out a failed allocation. */
#pragma once

#include "informer/informer.h"

typedef struct fake_server fake_server;

fake_server *fake_server_new(const char *plural, const char *kind);
/* After its informers. */
void fake_server_free(fake_server *self);

const resource_info *fake_server_resource(const fake_server *self);
lw_error *fake_server_inform(lw_informer **out, fake_server *self,
                             const lw_informer_options *options);

/* Creates the object or merges `patch` into it; `patch` is a template without arguments. All three
 * results are valid until the server is freed, and NULL if there is no such object. */
const lw_object *fake_server_put(fake_server *self, const char *name, const char *patch);
const lw_object *fake_server_delete(fake_server *self, const char *name);
const lw_object *fake_server_get(fake_server *self, const char *name);

/* While held, streams deliver nothing. */
void fake_server_hold(fake_server *self, bool is_held);

/* Breaks the open streams, and perhaps forgets the history that they would resume from. */
void fake_server_cut(fake_server *self, bool compacts);

/* Waits for something that another thread brings about. With `_IN_TIME`, the virtual clock runs. */
#define EVENTUALLY(condition) EVENTUALLY_STEPPING(condition, 0)
#define EVENTUALLY_IN_TIME(condition) EVENTUALLY_STEPPING(condition, 100)
#define EVENTUALLY_STEPPING(condition, step_ms)                                                    \
    for (long tries = 0; !(condition); tries++)                                                    \
    pause_for_others(tries, step_ms, #condition, __FILE__, __LINE__)

void pause_for_others(long tries, int64_t step_ms, const char *what, const char *file, int line);
