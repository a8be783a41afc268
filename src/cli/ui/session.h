/* One spell of contact with the server: a trace of everything, a few informers that carry events on
 * to a handler, and surveys of the watchers and the pods. All of it goes into the feed. */
#pragma once

#include "feed.h"

#include <listwatch/context.h>

typedef struct ui_session ui_session;

/* It reads the kubeconfig anew, since a server that restarts may have new certificates. `*out` is
 * for ui_session_free() whatever happens. */
lw_error *ui_session_open(ui_session **out, lw_context *ctx, ui_feed *feed, bool shows_secrets);

/* Returns why it ended. */
lw_error *ui_session_follow(ui_session *self);

void ui_session_free(ui_session *self);
