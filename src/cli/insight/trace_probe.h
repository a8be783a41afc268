/* The client's half of a trace: a real informer that notes when each event passes its stages. The
 * notes are lines like the server's, with these hops:
 *
 *     reflector   decoded, and about to enter the delta FIFO
 *     fifo        out of the FIFO, and in the indexer
 *     handler     the handler's thread has called its function */
#pragma once

#include "insight_client.h"

#include <listwatch/informer.h>

typedef struct trace_probe trace_probe;

/* Returns once the informer has synced. `clock_offset_us` is added to each time. `*out` is for
 * trace_probe_free() whatever happens. */
lw_error *trace_probe_start(trace_probe **out, lw_context *ctx, lw_client *client,
                            const insight_query *scope, int64_t clock_offset_us);

/* An array of the lines since the last call. If they were too many, one says how many are lost. */
json *trace_probe_take(arena *arena, trace_probe *self);

/* Borrowed. */
lw_informer *trace_probe_informer(const trace_probe *self);

void trace_probe_free(trace_probe *self);
