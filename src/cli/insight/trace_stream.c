#include "trace_stream.h"

#include "clock.h"

/* The server read its clock while the request was under way. If ours agrees with that, as on one
 * machine, there is nothing to correct. */
lw_error *trace_open(json **opening, int64_t *clock_offset_us, arena *arena, stream *lines,
                     lw_context *ctx, lw_client *client, const insight_query *query) {
    *opening = NULL;
    /* The connection is made first, so that its handshake does not blur the comparison. */
    lw_error_free(lw_rest(NULL, ctx, client, "GET", "/version", NULL));
    int64_t asked_us = clock_unix_us();
    lw_error *err = insight_open(lines, ctx, client, "trace", query);
    int64_t answered_us = clock_unix_us();
    if (!err)
        err = stream_read_json(opening, arena, ctx, lines);

    int64_t server_us = json_integer_at(*opening, "atMicroseconds", asked_us);
    bool agrees = server_us >= asked_us && server_us <= answered_us;
    *clock_offset_us = agrees ? 0 : server_us - (asked_us + (answered_us - asked_us) / 2);
    return err;
}

lw_error *trace_read(lw_context *ctx, stream *lines, int64_t turn_ms,
                     void (*take)(const json *line, void *argument), void *argument) {
    lw_context *turn = NULL;
    lw_error *err = lw_context_with_timeout(&turn, ctx, turn_ms);
    while (!err && !lw_context_is_done(turn)) {
        arena scratch = {0};
        json *line = NULL;
        err = insight_next(&line, &scratch, turn, lines);
        if (!err && line)
            take(line, argument);
        else if (!err)
            err = lw_error_new(LW_ERROR_CONNECTION, "the server has ended the trace");
        arena_free(&scratch);
    }
    lw_context_free(turn);
    if (!error_is_interruption(err))
        return err;
    lw_error_free(err);
    return NULL;
}
