/* listwatch trace: the server's hops of each event, and then those of the command's own informer.
 */
#include "../cluster.h"
#include "../commands.h"
#include "../foreground.h"
#include "../terminal.h"
#include "clock.h"
#include "trace_probe.h"
#include "trace_stories.h"
#include "trace_stream.h"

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
    json *opening; /* the server's first line */
    int64_t clock_offset_us;
    trace_probe *probe; /* NULL if all resources are traced */
    trace_stories stories;
    buffer output;
} trace;

static void take_line(const json *line, void *argument) {
    trace *self = argument;
    buffer *out = &self->output;
    bool is_gap = text_equal(json_text_at(line, "hop"), "dropped");
    /* What was under way at the start would lack its first hops. */
    if (!is_gap &&
        json_integer_at(line, "revision", 0) <= json_integer_at(self->opening, "revision", 0))
        return;
    if (self->format) {
        json_write_line(out, line);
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

static void read_probe(trace *self) {
    arena scratch = {0};
    JSON_EACH_ITEM(line, self->probe ? trace_probe_take(&scratch, self->probe) : NULL)
        take_line(line, self);
    arena_free(&scratch);
}

static lw_error *follow(trace *self, lw_context *ctx) {
    trace_stories_init(&self->stories, self->probe ? json_text_at(self->opening, "address") : NULL);
    lw_error *err = foreground_flush(&self->output);
    while (!err && !lw_context_is_done(ctx)) {
        lw_error *ending = trace_read(ctx, &self->lines, TURN_MS, take_line, self);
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

static void print_opening(trace *self) {
    buffer *out = &self->output;
    const insight_query *query = &self->query;
    if (self->format) {
        json_write_line(out, self->opening);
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
        err = trace_open(&self->opening, &self->clock_offset_us, &self->arena, &self->lines, ctx,
                         client, &self->query);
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
        {"output", 'o', "FORMAT", "json: one hop a line", .text = &self.format,
         .only_text = "json"},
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
    if (status == FLAGS_PARSED)
        status = cluster_parse_object(&self.resource, &self.query.name, &line);
    return status != FLAGS_PARSED ? status : exit_status_of(foreground_run(run, &self));
}
