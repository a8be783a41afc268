/* Making a snapshot. A lack of memory shows once, in snapshot_finish(). */
#pragma once

#include <listwatch/informer.h>

lw_snapshot *snapshot_new(void);
void snapshot_add(lw_snapshot *self, const char *key, const lw_object *object);
lw_error *snapshot_finish(lw_snapshot **out, lw_snapshot *self);

/* Also drops repeated keys. It is a step of its own, to be taken after unlocking. NULL is fine. */
void snapshot_sort(lw_snapshot *self);
