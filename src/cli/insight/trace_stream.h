/* The server's half of a trace. */
#pragma once

#include "insight_client.h"

/* Opens `lines` as insight_open() does, and reads the first. The offset is what to add to this
 * machine's times to make them the server's. */
lw_error *trace_open(json **opening, int64_t *clock_offset_us, arena *arena, stream *lines,
                     lw_context *ctx, lw_client *client, const insight_query *query);

/* Lends each line to `take`, until the turn or `ctx` ends. The end of the trace is an error. */
lw_error *trace_read(lw_context *ctx, stream *lines, int64_t turn_ms,
                     void (*take)(const json *line, void *argument), void *argument);
