/* listwatch history: each retained revision of one object, and what it changed. */
#include "../cluster.h"
#include "../commands.h"
#include "../diff/diff_print.h"
#include "../foreground.h"
#include "../terminal.h"
#include "clock.h"
#include "errors.h"
#include "insight_client.h"
#include "yaml/yaml.h"

#include <inttypes.h>
#include <stdio.h>

#define COMPACTION_NOTICE "History before revision %" PRId64 " has been compacted.\n"

typedef struct history {
    const char *resource;
    const char *format;
    bool shows_secrets;
    insight_query query;

    buffer output;
    size_t count;      /* of revisions printed */
    int64_t compacted; /* 0 if nothing is */
    const json *previous;
} history;

static void print_writer(buffer *out, const json *line) {
    const char *user = json_text_at(line, "user");
    const char *manager = json_text_at(line, "manager");
    if (*user) {
        terminal_write(out, STYLE_FAINT, "by ");
        terminal_write(out, STYLE_CYAN, user);
    }
    if (*manager) {
        terminal_write(out, STYLE_FAINT, *user ? " with " : "with ");
        terminal_write(out, STYLE_CYAN, manager);
    }
    if (!*user && !*manager)
        terminal_write(out, STYLE_FAINT, "writer not recorded");
}

static void print_heading(buffer *out, const history *self, const json *line) {
    int64_t revision = json_integer_at(line, "revision", 0);
    const char *type = revision <= self->compacted ? "EXISTED" : json_text_at(line, "type");
    terminal_cell(out, style_of_event(type), type, EVENT_TYPE_WIDTH);
    terminal_cell(out, STYLE_BOLD, arena_printf(line->arena, "revision %" PRId64, revision), 0);

    const char *time = json_text_at(line, "time");
    const time_form form = {.has_date = true, .has_milliseconds = strchr(time, '.')};
    int64_t unix_us = 0;
    if (timestamp_parse(time, &unix_us))
        terminal_cell(out, STYLE_PLAIN, terminal_time(line->arena, unix_us, form), 0);
    print_writer(out, line);
    terminal_end_line(out);
}

static void print_revision(history *self, const json *line) {
    buffer *out = &self->output;
    const char *type = json_text_at(line, "type");
    const json *object = json_get(line, "object");
    if (self->format) {
        buffer_append_text(out, "{\"type\":");
        json_write_text(out, type);
        buffer_append_text(out, ",\"object\":");
        json_write(out, object);
        buffer_append_text(out, "}\n");
        return;
    }
    if (self->count > 0 || self->compacted > 0)
        buffer_append_char(out, '\n');
    print_heading(out, self, line);
    const json *before = text_equal(type, "ADDED") ? NULL : self->previous;
    if (!text_equal(type, "DELETED"))
        diff_print(out, diff_objects(line->arena, before, object, self->shows_secrets));
}

static void print_compaction(history *self) {
    if (self->format) {
        fprintf(stderr, COMPACTION_NOTICE, self->compacted);
        return;
    }
    if (self->count > 0)
        buffer_append_char(&self->output, '\n');
    buffer_printf(&self->output, COMPACTION_NOTICE, self->compacted);
}

static lw_error *print_line(history *self, const json *line) {
    const char *type = json_text_at(line, "type");
    if (text_equal(type, "ERROR"))
        return error_from_status(json_get(line, "object"));
    if (text_equal(type, "COMPACTED")) {
        self->compacted = json_integer_at(line, "revision", 0);
        print_compaction(self);
    } else {
        print_revision(self, line);
        self->previous = json_get(line, "object");
        self->count++;
    }
    return self->count > 0 ? foreground_flush(&self->output) : NULL;
}

static lw_error *nothing_found(const history *self) {
    const insight_query *query = &self->query;
    buffer message = {0};
    buffer_printf(&message, "%s \"%s\"", query->resource->plural, query->name);
    if (query->resource->is_namespaced)
        buffer_printf(&message, " in namespace %s", query->namespace_name);
    buffer_append_text(&message, " does not exist, and has no history");
    if (self->compacted > 0)
        buffer_printf(&message, " since revision %" PRId64 "; what came before has been compacted",
                      self->compacted);
    lw_error *err = lw_error_new(LW_ERROR_NOT_FOUND, "%s", buffer_text(&message));
    buffer_free(&message);
    return err;
}

/* Two arenas take turns, so that the previous revision lasts while the next is read. */
static lw_error *print_history(history *self, lw_context *ctx, lw_client *client) {
    arena arenas[2] = {0};
    stream lines = {0};
    lw_error *err = insight_open(&lines, ctx, client, "history", &self->query);
    for (bool has_more = true; !err && has_more;) {
        arena *turn = &arenas[self->count % COUNT_OF(arenas)];
        json *line = NULL;
        arena_free(turn);
        err = insight_next(&line, turn, ctx, &lines);
        has_more = line != NULL;
        if (!err && has_more)
            err = print_line(self, line);
    }
    insight_close(&lines);
    arena_free(&arenas[0]);
    arena_free(&arenas[1]);
    return err || self->count > 0 ? err : nothing_found(self);
}

static lw_error *print_object(history *self, lw_context *ctx, lw_client *client) {
    arena scratch = {0};
    json *object = NULL;
    lw_error *err = insight_get(&object, &scratch, ctx, client, "history", &self->query);
    if (!err && text_equal(self->format, "json")) {
        json_write_line(&self->output, object);
    } else if (!err) {
        yaml_write(&self->output, object);
    }
    arena_free(&scratch);
    return err ? err : foreground_flush(&self->output);
}

static lw_error *run(lw_context *ctx, void *argument) {
    history *self = argument;
    lw_client *client = NULL;
    lw_error *err = cluster_connect(&client);
    if (!err)
        err = discovery_resolve(&self->query.resource, ctx, client, self->resource);
    if (!err) {
        self->query.namespace_name = cluster_namespace(client, self->query.namespace_name);
        err = (self->query.revision ? print_object : print_history)(self, ctx, client);
    }
    lw_client_free(client);
    buffer_free(&self->output);
    return err;
}

static int check_usage(const history *self) {
    const char *at = self->query.revision;
    int64_t revision = 0;
    if (at && (!text_to_int64(at, &revision) || revision < 1))
        return usage_error("history", "--at takes a revision, not \"%s\"", at);
    if (self->format && !text_equal(self->format, "json") &&
        !(at && text_equal(self->format, "yaml")))
        return usage_error("history",
                           "unknown output format \"%s\": there is json, and with --at yaml",
                           self->format);
    if (!self->query.name)
        return usage_error("history", "expected RESOURCE NAME, or RESOURCE/NAME");
    return FLAGS_PARSED;
}

int command_history(int argc, char **argv) {
    history self = {0};
    const flag flags[] = {
        {"namespace", 'n', "NAME", "the namespace; by default the context's",
         .text = &self.query.namespace_name},
        {"at", 0, "REVISION", "print the whole object as it was then, in YAML",
         .text = &self.query.revision},
        {"output", 'o', "FORMAT", "json: one event a line, with the whole object",
         .text = &self.format},
        {"show-secrets", 0, NULL, "do not mask a Secret's values in diffs",
         .on = &self.shows_secrets},
        {0},
    };
    command_line line = {
        .command = "history",
        .arguments = "RESOURCE NAME",
        .about =
            "Print each revision of an object that the store still has: when it was written, by "
            "whom,\nand what changed. It needs a listwatch server, and the right to watch the "
            "object.",
        .flags = flags,
        .more_flags = cluster_flags,
        .most_words = 2,
    };
    int status = flags_parse(&line, argc, argv);
    if (status == FLAGS_PARSED)
        status = cluster_parse_object(&self.resource, &self.query.name, &line);
    if (status == FLAGS_PARSED)
        status = check_usage(&self);
    return status != FLAGS_PARSED ? status : exit_status_of(foreground_run(run, &self));
}
