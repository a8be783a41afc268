/* listwatch watchers: who watches what and how far behind, and who should be watching. */
#include "../cluster.h"
#include "../commands.h"
#include "../foreground.h"
#include "../terminal.h"
#include "clock.h"
#include "insight_client.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_QUIET_ROWS = 10 /* for one user and agent */
};

typedef struct watchers {
    const char *resource;
    const char *namespace_name;
    const char *format;
    const resource_info *resolved;
    arena arena;
    buffer output;
} watchers;

/* Whoever reads all namespaces reads the chosen one too. */
static bool is_chosen(const watchers *self, const json *entry) {
    const resource_info *resource = self->resolved;
    if (resource && !(text_equal(json_text_at(entry, "group"), resource->group) &&
                      text_equal(json_text_at(entry, "resource"), resource->plural)))
        return false;
    return text_is_empty(self->namespace_name) ||
           text_is_one_of(json_text_at(entry, "namespace"), TEXT_LIST("", self->namespace_name));
}

/* The worst come first. */
static int compare_entries(const void *first, const void *second) {
    const json *a = *(const json *const *)first;
    const json *b = *(const json *const *)second;
    EACH_TEXT(key, TEXT_LIST("behindEvents", "requests")) {
        if (json_integer_at(a, *key, 0) != json_integer_at(b, *key, 0))
            return json_integer_at(a, *key, 0) > json_integer_at(b, *key, 0) ? -1 : 1;
    }
    EACH_TEXT(key, TEXT_LIST("resource", "group", "namespace", "userAgent", "fieldSelector")) {
        int order = strcmp(json_text_at(a, *key), json_text_at(b, *key));
        if (order != 0)
            return order;
    }
    return json_integer_at(a, "id", 0) < json_integer_at(b, "id", 0) ? -1 : 1;
}

static json *choose(watchers *self, const json *entries) {
    json *chosen = json_new_array(&self->arena);
    JSON_EACH_ITEM(entry, entries) {
        if (is_chosen(self, entry))
            json_append(chosen, entry);
    }
    if (json_count(chosen) > 1)
        qsort(chosen->items, json_count(chosen), sizeof *chosen->items, compare_entries);
    return chosen;
}

static json *styled(arena *arena, style style, const char *text) {
    return json_build(arena, "[%s, %d]", text, (int)style);
}

static const char *number_at(arena *arena, const json *entry, const char *key) {
    return arena_printf(arena, "%" PRId64, json_integer_at(entry, key, 0));
}

static const char *milliseconds_at(arena *arena, const json *entry, const char *key) {
    int64_t milliseconds = json_integer_at(entry, key, 0);
    return milliseconds > 0 && milliseconds < INT64_MAX / MICROSECONDS_PER_MILLISECOND
               ? terminal_duration(arena, milliseconds * MICROSECONDS_PER_MILLISECOND)
               : "0ms";
}

#define INTEREST_HEADINGS "'RESOURCE', 'NAMESPACE', 'SELECTOR', 'USER', 'AGENT'"

/* The start of a row, under INTEREST_HEADINGS. */
static json *describe_interest(arena *arena, const json *entry) {
    const char *name = json_text_at(entry, "name");
    const char *namespace_name = json_text_at(entry, "namespace");
    const char *labels = json_text_at(entry, "labelSelector");
    const char *fields = json_text_at(entry, "fieldSelector");
    return json_build(
        arena, "[%s, %j, %s, %s, %j]",
        arena_printf(arena, "%s%s%s", insight_resource_name(arena, entry), *name ? "/" : "", name),
        *namespace_name ? json_new_text(arena, namespace_name) : styled(arena, STYLE_FAINT, "*"),
        arena_printf(arena, "%s%s%s", labels, *labels && *fields ? " " : "", fields),
        json_text_at(entry, "user"),
        styled(arena, STYLE_CYAN, insight_short_agent(arena, json_text_at(entry, "userAgent"))));
}

static json *describe_lag(arena *arena, const json *entry) {
    const char *state = json_text_at(entry, "state");
    if (text_equal(state, "current"))
        return styled(arena, STYLE_GREEN, "no");
    int64_t events = json_integer_at(entry, "behindEvents", 0);
    int64_t waited_us = json_integer_at(entry, "behindMicroseconds", 0);
    bool is_listing = text_equal(state, "listing");
    if (events == 0)
        return styled(arena, STYLE_YELLOW, is_listing ? "still listing" : "reading history");
    return styled(arena, waited_us >= MICROSECONDS_PER_SECOND ? STYLE_RED : STYLE_YELLOW,
                  arena_printf(arena, "%s%s%" PRId64 " event%s, %s",
                               is_listing ? "still listing; " : "",
                               json_true_at(entry, "behindIsLowerBound") ? "at least " : "", events,
                               events == 1 ? "" : "s", terminal_duration(arena, waited_us)));
}

static bool is_quiet(const json *entry) {
    return json_integer_at(entry, "sent", 0) == 0 &&
           text_equal(json_text_at(entry, "state"), "current");
}

/* The quiet watches of the entry's user and agent. `by_user` is a map of maps of arrays. */
static json *quiet_ones_like(json *by_user, const json *entry) {
    const char *user = json_text_at(entry, "user");
    const char *agent = json_text_at(entry, "userAgent");
    json *by_agent = json_get(by_user, user);
    if (!by_agent)
        by_agent = json_set(by_user, user, json_new_object(by_user->arena));
    json *found = json_get(by_agent, agent);
    return found ? found : json_set(by_agent, agent, json_new_array(by_user->arena));
}

/* A garbage collector watches every resource, and its rows would drown the others. */
static void print_crowds(buffer *out, arena *arena, const json *quiet_by_user) {
    JSON_EACH_MEMBER(user, quiet_by_user) {
        JSON_EACH_MEMBER(agent, user->value) {
            if (json_count(agent->value) <= MOST_QUIET_ROWS)
                continue;
            terminal_printf(out, STYLE_FAINT,
                            "Not shown: %zu watches of %s, as %s, that have had no event. Name a "
                            "resource to see them.",
                            json_count(agent->value), insight_short_agent(arena, agent->key),
                            user->key);
            terminal_end_line(out);
        }
    }
}

static void print_watchers(watchers *self, const json *entries) {
    arena *arena = &self->arena;
    json *quiet = json_new_object(arena);
    JSON_EACH_ITEM(entry, entries) {
        if (!self->resource && is_quiet(entry))
            json_append(quiet_ones_like(quiet, entry), entry);
    }

    json *rows = json_build(arena, "[[" INTEREST_HEADINGS ", 'AGE', 'SENT', 'BEHIND']]");
    JSON_EACH_ITEM(entry, entries) {
        if (is_quiet(entry) && json_count(quiet_ones_like(quiet, entry)) > MOST_QUIET_ROWS)
            continue;
        json *row = json_append(rows, describe_interest(arena, entry));
        json_append(row, json_new_text(arena, milliseconds_at(arena, entry, "ageMilliseconds")));
        json_append(row, json_new_text(arena, number_at(arena, entry, "sent")));
        json_append(row, describe_lag(arena, entry));
    }
    if (json_count(entries) == 0)
        buffer_append_text(&self->output, "Nobody is watching.\n");
    if (json_count(rows) > 1)
        terminal_table(&self->output, rows);
    print_crowds(&self->output, arena, quiet);
}

static void print_repeaters(buffer *out, arena *arena, const json *entries) {
    if (json_count(entries) == 0)
        return;
    buffer_append_text(out, "\nThese ask for the same thing over and over, where one watch would "
                            "do:\n\n");
    json *rows = json_build(arena, "[[" INTEREST_HEADINGS ", 'TIMES', 'LAST', 'HABIT']]");
    JSON_EACH_ITEM(entry, entries) {
        json *row = json_append(rows, describe_interest(arena, entry));
        const char *last = milliseconds_at(arena, entry, "idleMilliseconds");
        const char *interval = milliseconds_at(arena, entry, "intervalMilliseconds");
        json_append(row, json_new_text(arena, number_at(arena, entry, "requests")));
        json_append(row, json_new_text(arena, arena_printf(arena, "%s ago", last)));
        json_append(row, styled(arena, STYLE_YELLOW,
                                arena_printf(arena, "%s every %s", json_text_at(entry, "habit"),
                                             interval)));
    }
    terminal_table(out, rows);
}

static void print_answer(watchers *self, json *answer) {
    EACH_TEXT(key, TEXT_LIST("watchers", "repeaters"))
        json_set(answer, *key, choose(self, json_get(answer, *key)));
    if (self->format) {
        json_write_line(&self->output, answer);
        return;
    }
    print_watchers(self, json_get(answer, "watchers"));
    print_repeaters(&self->output, &self->arena, json_get(answer, "repeaters"));
}

static lw_error *run(lw_context *ctx, void *argument) {
    watchers *self = argument;
    lw_client *client = NULL;
    json *answer = NULL;
    lw_error *err = cluster_connect(&client);
    if (!err && self->resource)
        err = discovery_resolve(&self->resolved, ctx, client, self->resource);
    if (!err)
        err = insight_get(&answer, &self->arena, ctx, client, "watchers", &(insight_query){0});
    if (!err) {
        print_answer(self, answer);
        err = foreground_flush(&self->output);
    }
    lw_client_free(client);
    buffer_free(&self->output);
    arena_free(&self->arena);
    return err;
}

int command_watchers(int argc, char **argv) {
    watchers self = {0};
    bool all_namespaces = false;
    const flag flags[] = {
        {"namespace", 'n', "NAME", "only those who are not confined to another namespace",
         .text = &self.namespace_name},
        {"all-namespaces", 'A', NULL, "every namespace, which is the default",
         .on = &all_namespaces},
        {"output", 'o', "FORMAT", "json: every detail", .text = &self.format, .only_text = "json"},
        {0},
    };
    command_line line = {
        .command = "watchers",
        .arguments = "[RESOURCE]",
        .about = "Print who watches what and how far behind they are, and who polls or relists "
                 "instead.\nIt needs a listwatch server, and an administrator.",
        .flags = flags,
        .more_flags = cluster_flags,
        .most_words = 1,
    };
    int status = flags_parse(&line, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    self.resource = line.word_count > 0 ? line.words[0] : NULL;
    if (all_namespaces)
        self.namespace_name = NULL;
    return exit_status_of(foreground_run(run, &self));
}
