#include "digest.h"

#include "../diff/diff.h"
#include "../diff/excerpt.h"
#include "../insight/insight_client.h"
#include "insight/attribution.h"
#include "yaml/yaml.h"

enum {
    LONGEST_TEXT = 320, /* of a name, a user or a path */
    LONGEST_VALUE = 1500,
    CONTEXT_BYTES = 60, /* before the first difference of two long values */
    MOST_DIFF_BYTES = 16 * 1024,
    CHANGE_OVERHEAD_BYTES = 48,
};

static const char *const step_names[] = {
    [DIFF_ADDED] = "added",
    [DIFF_CHANGED] = "changed",
    [DIFF_REMOVED] = "removed",
    [DIFF_REORDERED] = "reordered",
};

/* How much of their common start two values must lose, for their difference to be in view. */
static size_t length_to_skip(const char *before, const char *after) {
    if (!before || !after || (strlen(before) <= LONGEST_VALUE && strlen(after) <= LONGEST_VALUE))
        return 0;
    size_t common = excerpt_first_difference(before, after);
    return common > CONTEXT_BYTES ? common - CONTEXT_BYTES : 0;
}

static const char *yaml_of(arena *arena, const json *value) {
    buffer text = {0};
    yaml_write(&text, value);
    const char *without_last_break = arena_copy(arena, text.data, text.length - 1);
    buffer_free(&text);
    return without_last_break;
}

/* A string is bare, unless that would hide it or a change of type. */
static const char *text_of(arena *arena, const json *value, const json *other) {
    if (!value)
        return NULL;
    if (json_count(value) > 0)
        return yaml_of(arena, value);
    bool is_bare = *json_text(value) && (!other || json_is(other, JSON_STRING));
    return is_bare ? value->text : json_to_text(arena, value);
}

static json *describe_change(arena *arena, const diff_change *change) {
    const char *before = text_of(arena, change->before, change->after);
    const char *after = text_of(arena, change->after, change->before);
    size_t skipped = length_to_skip(before, after);
    json *shown =
        json_build(arena, "{after: %s, before: %s, path: %s, step: %s}",
                   excerpt_of(arena, after, skipped, LONGEST_VALUE),
                   excerpt_of(arena, before, skipped, LONGEST_VALUE),
                   excerpt_of(arena, change->path, 0, LONGEST_TEXT), step_names[change->step]);
    if (change->is_masked)
        json_set_boolean(shown, "masked", true);
    return shown;
}

static void add_changes(json *out, const diff_change *changes) {
    json *shown = json_set(out, "changes", json_new_array(out->arena));
    size_t size = 0;
    int64_t omitted = 0;
    for (const diff_change *change = changes; change; change = change->next) {
        if (size > MOST_DIFF_BYTES) {
            omitted++;
            continue;
        }
        size += CHANGE_OVERHEAD_BYTES;
        JSON_EACH_MEMBER(member, json_append(shown, describe_change(out->arena, change)))
            size += strlen(json_text(member->value));
    }
    if (omitted > 0)
        json_set_integer(out, "omitted", omitted);
}

/* A write through another replica has no hop that names its writer. */
static void add_diff(json *out, const json *line, bool shows_secrets) {
    const json *before = json_get(line, "previous");
    const json *after = json_get(line, "object");
    json_set_text(out, "resource", insight_resource_name(out->arena, line));
    json_set(out, "manager", json_get(attribution_find_entry(before, after), "manager"));
    add_changes(out, diff_objects(out->arena, before, after, shows_secrets));
}

json *ui_digest_hop(const json *line, const char *own_address, bool shows_secrets) {
    arena *arena = line->arena;
    json *out = json_new_object(arena);
    json_set(out, "at", json_get(line, "atMicroseconds"));
    EACH_TEXT(key, TEXT_LIST("count", "hop", "revision", "subresource", "type", "verb"))
        json_set(out, *key, json_get(line, *key));
    EACH_TEXT(key, TEXT_LIST("manager", "name", "namespace", "user")) {
        if (json_has(line, *key))
            json_set_text(out, *key, excerpt_of(arena, json_text_at(line, *key), 0, LONGEST_TEXT));
    }
    if (text_equal(json_text_at(line, "address"), own_address))
        json_set_boolean(out, "own", true);
    if (json_has(line, "userAgent"))
        json_set_text(out, "agent", insight_short_agent(arena, json_text_at(line, "userAgent")));
    if (text_equal(json_text_at(line, "hop"), "cached"))
        add_diff(out, line, shows_secrets);
    return out;
}
