/* Cuts the server's answers down to what the page shows. No whole object goes on, so what a diff
 * masks never leaves this process. */
#pragma once

#include "json/json.h"

#include <listwatch/informer.h>

/* A trace's line, with a bounded list of `changes` in place of its objects. It lives in the line's
 * arena. */
json *ui_digest_hop(const json *line, const char *own_address, bool shows_secrets);

/* The answer of the watchers route, with only the worst of each list. */
json *ui_digest_watchers(arena *arena, const json *answer, const char *own_address);

/* Which pods are on which nodes. */
json *ui_digest_placement(arena *arena, const lw_snapshot *nodes, const lw_snapshot *pods);
