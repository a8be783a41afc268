/* listwatch trace: the server's hops of each event, and then those of the command's own informer.
 */
#include "clock.h"
#include "cluster.h"
#include "commands.h"
#include "foreground.h"
#include "terminal.h"
#include "trace_probe.h"
#include "trace_stories.h"

#include <inttypes.h>

enum {
    TURN_MS = 50
};

typedef struct trace {
    const char *resource;
    const char *format;
    bool all_namespaces;
    insight_query query;

    arena arena;
    stream lines;
    const json *opening; /* the server's first line */
    int64_t clock_offset_us;
    trace_probe *probe; /* NULL if all resources are traced */
    trace_stories stories;
    buffer output;
} trace;

static void take_line(trace *self, const json *line) {
    buffer *out = &self->output;
    bool is_gap = text_equal(json_text_at(line, "hop"), "dropped");
    /* What was under way at the start would lack its first hops. */
    if (!is_gap &&
        json_integer_at(line, "revision", 0) <= json_integer_at(self->opening, "revision", 0))
        return;
    if (self->format) {
        json_write(out, line);
        buffer_append_char(out, '\n');
    } else if (is_gap) {
        trace_stories_tell(out, &self->stories, INT64_MAX);
        buffer_append_char(out, '\n');
        terminal_printf(out, STYLE_RED,
                        "%" PRId64 " hops were dropped here, because this trace could not keep up.",
                        json_integer_at(line, "count", 0));
        terminal_end_line(out);
    } else {
        trace_stories_add(out, &self->stories, line, clock_monotonic_ms());
    }
}

/* Reads the server's lines for one turn. */
static lw_error *read_server(trace *self, lw_context *ctx) {
    lw_context *turn = NULL;
    lw_error *err = lw_context_with_timeout(&turn, ctx, TURN_MS);
    while (!err && !lw_context_is_done(turn)) {
        arena scratch = {0};
        json *line = NULL;
        err = insight_next(&line, &scratch, turn, &self->lines);
        if (!err && line)
            take_line(self, line);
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

static void read_probe(trace *self) {
    arena scratch = {0};
    JSON_EACH_ITEM(line, self->probe ? trace_probe_take(&scratch, self->probe) : NULL)
        take_line(self, line);
    arena_free(&scratch);
}

static lw_error *follow(trace *self, lw_context *ctx) {
    trace_stories_init(&self->stories, self->probe ? json_text_at(self->opening, "address") : NULL);
    lw_error *err = foreground_flush(&self->output);
    while (!err && !lw_context_is_done(ctx)) {
        lw_error *ending = read_server(self, ctx);
        read_probe(self);
        bool is_last = ending || lw_context_is_done(ctx);
        trace_stories_tell(&self->output, &self->stories,
                           is_last ? INT64_MAX : clock_monotonic_ms());
        err = foreground_flush(&self->output);
        if (ending) {
            lw_error_free(err);
            err = ending;
        }
    }
    trace_stories_destroy(&self->stories);
    return err;
}

/* The server read its clock while the request was under way. If ours agrees with that, as on one
 * machine, there is nothing to correct. */
static lw_error *open_trace(trace *self, lw_context *ctx, lw_client *client) {
    json *opening = NULL;
    /* The connection is made first, so that its handshake does not blur the comparison. */
    lw_error_free(lw_rest(NULL, ctx, client, "GET", "/version", NULL));
    int64_t asked_us = clock_unix_us();
    lw_error *err = insight_open(&self->lines, ctx, client, "trace", &self->query);
    int64_t answered_us = clock_unix_us();
    if (!err)
        err = stream_read_json(&opening, &self->arena, ctx, &self->lines);

    int64_t server_us = json_integer_at(opening, "at", asked_us);
    if (server_us < asked_us || server_us > answered_us)
        self->clock_offset_us = server_us - (asked_us + (answered_us - asked_us) / 2);
    self->opening = opening;
    return err;
}

static void print_opening(trace *self) {
    buffer *out = &self->output;
    const insight_query *query = &self->query;
    if (self->format) {
        json_write(out, self->opening);
        buffer_append_char(out, '\n');
        return;
    }
    terminal_printf(out, STYLE_PLAIN, "Tracing %s",
                    query->resource ? query->resource->plural : "all resources");
    if (query->name)
        terminal_printf(out, STYLE_PLAIN, " named %s", query->name);
    if (query->namespace_name)
        terminal_printf(out, STYLE_PLAIN, " in namespace %s", query->namespace_name);
    buffer_printf(out, ", after revision %" PRId64 ".\n",
                  json_integer_at(self->opening, "revision", 0));
    if (self->probe && self->clock_offset_us != 0)
        buffer_printf(out,
                      "The server's clock is about %+.3f ms from this one. This command's hops are "
                      "shifted by that.\n",
                      (double)self->clock_offset_us / MICROSECONDS_PER_MILLISECOND);
}

static lw_error *choose_scope(trace *self, lw_context *ctx, lw_client *client) {
    insight_query *query = &self->query;
    lw_error *err =
        self->resource ? discovery_resolve(&query->resource, ctx, client, self->resource) : NULL;
    if (self->all_namespaces || (query->resource && !query->resource->is_namespaced))
        query->namespace_name = NULL;
    else if (query->resource)
        query->namespace_name = cluster_namespace(client, query->namespace_name);
    else
        query->namespace_name = text_or_null(query->namespace_name);
    return err;
}

static lw_error *run(lw_context *ctx, void *argument) {
    trace *self = argument;
    lw_client *client = NULL;
    lw_error *err = cluster_connect(&client);
    if (!err)
        err = choose_scope(self, ctx, client);
    if (!err)
        err = open_trace(self, ctx, client);
    if (!err && self->resource)
        err = trace_probe_start(&self->probe, ctx, client, &self->query, self->clock_offset_us);
    if (!err) {
        print_opening(self);
        err = follow(self, ctx);
    }
    trace_probe_free(self->probe);
    insight_close(&self->lines);
    lw_client_free(client);
    buffer_free(&self->output);
    arena_free(&self->arena);
    return err;
}

int command_trace(int argc, char **argv) {
    trace self = {0};
    const flag flags[] = {
        {"namespace", 'n', "NAME", "the namespace; with a RESOURCE, by default the context's",
         .text = &self.query.namespace_name},
        {"all-namespaces", 'A', NULL, "every namespace", .on = &self.all_namespaces},
        {"output", 'o', "FORMAT", "json: one hop a line", .text = &self.format},
        {0},
    };
    command_line line = {
        .command = "trace",
        .arguments = "[RESOURCE [NAME]]",
        .about =
            "Follow each event from its request, through the store and the watch cache, to each "
            "watcher\nand through this command's own informer, with the times. Without a "
            "RESOURCE it follows all,\nas far as the watchers. It needs a listwatch server, and "
            "an administrator.",
        .flags = flags,
        .more_flags = cluster_flags,
        .most_words = 2,
    };
    int status = flags_parse(&line, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    if (self.format && !text_equal(self.format, "json"))
        return usage_error("trace", "unknown output format \"%s\": there is only json",
                           self.format);
    self.resource = line.word_count > 0 ? line.words[0] : NULL;
    self.query.name = line.word_count > 1 ? line.words[1] : NULL;
    if (self.query.name && !*self.query.name)
        return usage_error("trace", "the name is empty");
    return exit_status_of(foreground_run(run, &self));
}
