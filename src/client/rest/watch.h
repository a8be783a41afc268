#pragma once

#include <listwatch/watch.h>

/* As lw_watch_next(), but an event that has arrived is given even if `ctx` is done. */
lw_error *watch_read(lw_object **out, lw_event_type *type, lw_context *ctx, lw_watch *watch);
