/* listwatch fault: asks a server to go wrong. The server checks what is asked. */
#include "../cluster.h"
#include "../commands.h"
#include "../foreground.h"
#include "../terminal.h"
#include "clock.h"
#include "insight_client.h"
#include "net/http_status.h"

#include <inttypes.h>
#include <stdlib.h>

#define FAULT_TYPES TEXT_LIST("close", "expire", "delay", "silence", "stale", "error")

enum {
    NOT_GIVEN = -1,
};

typedef struct fault_command {
    const char *action;  /* a type, "list" or "clear" */
    const char *subject; /* a resource, or the id to clear */
    const char *format;
    json *fault;
    arena arena;
    buffer output;
} fault_command;

static const char *describe_effect(arena *arena, const json *fault) {
    const char *type = json_text_at(fault, "type");
    int64_t delay_ms = json_integer_at(fault, "delayMilliseconds", 0);
    if (delay_ms > 0 && delay_ms < INT64_MAX / MICROSECONDS_PER_MILLISECOND)
        return arena_printf(arena, "%s %s", type,
                            terminal_duration(arena, delay_ms * MICROSECONDS_PER_MILLISECOND));
    if (!json_has(fault, "code"))
        return type;
    const char *verb = json_text_at(fault, "verb");
    return arena_printf(arena, "%s %" PRId64 " %s %s", type, json_integer_at(fault, "code", 0),
                        json_true_at(fault, "afterCommit") ? "after" : "before",
                        *verb ? verb : "commit");
}

static const char *describe_bounds(arena *arena, const json *fault) {
    int64_t count = json_integer_at(fault, "count", 0);
    int64_t lifetime_ms = json_integer_at(fault, "forMilliseconds", 0);
    const char *times = arena_printf(arena, count == 1 ? "once" : "%" PRId64 " times", count);
    if (lifetime_ms <= 0 || lifetime_ms > INT64_MAX / MICROSECONDS_PER_MILLISECOND)
        return count ? times : json_true_at(fault, "chaos") ? "chaos" : "open watches";
    const char *lifetime = terminal_duration(arena, lifetime_ms * MICROSECONDS_PER_MILLISECOND);
    return count ? arena_printf(arena, "%s in %s", times, lifetime) : lifetime;
}

static void print_table(buffer *out, arena *arena, const json *faults) {
    if (json_count(faults) == 0) {
        buffer_append_text(out, "No faults.\n");
        return;
    }
    json *rows = json_build(arena, "[['ID', 'FAULT', 'RESOURCE', 'NAMESPACE', 'AGENT', 'CHANCE', "
                                   "'LIMIT', 'STRIKES', 'STATE']]");
    JSON_EACH_ITEM(fault, faults) {
        const char *resource = json_text_at(fault, "resource");
        bool is_active = json_true_at(fault, "active");
        json_append(rows,
                    json_build(arena, "[%s, %s, %s, %s, %s, %s, %s, %s, [%s, %d]]",
                               json_to_text(arena, json_get(fault, "id")),
                               describe_effect(arena, fault), *resource ? resource : "*",
                               json_text_at(fault, "namespace"), json_text_at(fault, "userAgent"),
                               json_to_text(arena, json_get(fault, "chance")),
                               describe_bounds(arena, fault),
                               json_to_text(arena, json_get(fault, "strikes")),
                               is_active ? "active" : "over", is_active ? STYLE_RED : STYLE_FAINT));
    }
    terminal_table(out, rows);
}

static lw_error *add_fault(json **out, fault_command *self, lw_context *ctx, lw_client *client) {
    const resource_info *resource = NULL;
    lw_error *err = self->subject ? discovery_resolve(&resource, ctx, client, self->subject) : NULL;
    if (err)
        return err;
    if (resource)
        json_set_text(self->fault, "resource",
                      arena_printf(&self->arena, "%s%s%s", resource->plural,
                                   *resource->group ? "." : "", resource->group));
    json_set_text(self->fault, "type", self->action);
    const insight_query query = {.method = "POST", .body = json_to_text(&self->arena, self->fault)};
    return insight_get(out, &self->arena, ctx, client, "faults", &query);
}

static lw_error *ask(json **out, fault_command *self, lw_context *ctx, lw_client *client) {
    if (text_is_one_of(self->action, FAULT_TYPES))
        return add_fault(out, self, ctx, client);
    const char *route =
        self->subject ? arena_printf(&self->arena, "faults/%s", self->subject) : "faults";
    const insight_query query = {.method = text_equal(self->action, "clear") ? "DELETE" : "GET"};
    return insight_get(out, &self->arena, ctx, client, route, &query);
}

static lw_error *run(lw_context *ctx, void *argument) {
    fault_command *self = argument;
    lw_client *client = NULL;
    json *answer = NULL;
    lw_error *err = cluster_connect(&client);
    if (!err)
        err = ask(&answer, self, ctx, client);
    lw_client_free(client);
    if (err)
        return err;

    const json *items = json_get(answer, "items");
    if (self->format) {
        json_write_line(&self->output, answer);
    } else {
        print_table(&self->output, &self->arena,
                    items ? items : json_build(&self->arena, "[%j]", answer));
    }
    return foreground_flush(&self->output);
}

static json *if_given(arena *arena, int64_t number) {
    return number == NOT_GIVEN ? NULL : json_new_integer(arena, number);
}

static int check_words(const fault_command *self) {
    int64_t id = 0;
    if (text_is_one_of(self->action, FAULT_TYPES))
        return FLAGS_PARSED;
    if (!text_is_one_of(self->action, TEXT_LIST("list", "clear")))
        return usage_error("fault", "unknown fault \"%s\"", self->action);
    if (json_count(self->fault) > 0)
        return usage_error("fault", "%s takes none of the flags that describe a fault",
                           self->action);
    if (self->subject && (!text_to_int64(self->subject, &id) || id < 1))
        return usage_error("fault", "\"%s\" is not the id of a fault", self->subject);
    return FLAGS_PARSED;
}

static const char about[] =
    "Make a listwatch server go wrong on purpose. It must have been started with --allow-faults.\n"
    "Without a RESOURCE, a fault concerns all. With neither --count nor --for, it lasts as said\n"
    "in brackets.\n\n"
    "Commands:\n"
    "  close     end watches (those that are open)\n"
    "  expire    end watches with a 410, so that their clients list again (those that are open)\n"
    "  delay     hold watch events back (10s)\n"
    "  silence   leave watches open, but send nothing (10s)\n"
    "  stale     serve lists from an earlier revision (once)\n"
    "  error     answer writes with an error (once)\n"
    "  list      print the faults, or the one with that ID, and how often each has struck\n"
    "  clear     end the faults, or the one with that ID";

static int parse_arguments(fault_command *self, int argc, char **argv) {
    const char *namespace_name = NULL;
    const char *agent = NULL;
    const char *verb = NULL;
    const char *chance = NULL;
    int64_t count = NOT_GIVEN;
    int64_t lifetime_ms = NOT_GIVEN;
    int64_t seed = NOT_GIVEN;
    int64_t delay_ms = NOT_GIVEN;
    int64_t code = NOT_GIVEN;
    bool is_after_commit = false;
    const flag flags[] = {
        {"namespace", 'n', "NAME", "only requests that name this namespace",
         .text = &namespace_name},
        {"user-agent", 0, "TEXT", "only clients whose user agent contains this", .text = &agent},
        {"count", 0, "N", "strike at most this often", .number = &count},
        {"for", 0, "DURATION", "last at most this long", .milliseconds = &lifetime_ms},
        {"chance", 0, "FRACTION", "of striking on each occasion (1)", .text = &chance},
        {"seed", 0, "N", "for the chance (0)", .number = &seed},
        {"delay", 0, "DURATION", "for delay (1s)", .milliseconds = &delay_ms},
        {"code", 0, "STATUS", "for error: 409, 429 or 500 (500)", .number = &code},
        {"verb", 0, "VERB", "for error: only create, update, patch, delete or deletecollection",
         .text = &verb},
        {"after-commit", 0, NULL, "for error: the write happens all the same",
         .on = &is_after_commit},
        {"output", 'o', "FORMAT", "json: the faults as the server has them", .text = &self->format,
         .only_text = "json"},
        {0},
    };
    command_line line = {"fault",       "COMMAND [RESOURCE | ID]", about,          flags,
                         cluster_flags, .least_words = 1,          .most_words = 2};
    int status = flags_parse(&line, argc, argv);
    if (status != FLAGS_PARSED)
        return status;

    arena *arena = &self->arena;
    char *end = NULL;
    double fraction = chance ? strtod(chance, &end) : 1;
    if (chance && (*end || !(fraction > 0 && fraction <= 1)))
        return usage_error("fault", "--chance takes a number above 0 and up to 1, not \"%s\"",
                           chance);
    self->action = line.words[0];
    self->subject = line.word_count > 1 ? line.words[1] : NULL;
    self->fault = json_build(
        arena,
        "{namespace: %s, userAgent: %s, verb: %s, count: %j, forMilliseconds: %j, seed: %j, "
        "delayMilliseconds: %j, code: %j, chance: %j, afterCommit: %j}",
        namespace_name, agent, verb, if_given(arena, count), if_given(arena, lifetime_ms),
        if_given(arena, seed), if_given(arena, delay_ms), if_given(arena, code),
        chance ? json_new_real(arena, fraction) : NULL,
        is_after_commit ? json_new_boolean(arena, true) : NULL);
    return check_words(self);
}

int command_fault(int argc, char **argv) {
    fault_command self = {0};
    int status = parse_arguments(&self, argc, argv);
    if (status == FLAGS_PARSED) {
        lw_error *err = foreground_run(run, &self);
        status = lw_error_code(err) == HTTP_BAD_REQUEST ? usage_status_of("fault", err)
                                                        : exit_status_of(err);
    }
    buffer_free(&self.output);
    arena_free(&self.arena);
    return status;
}
