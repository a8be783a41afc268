#include "fault/fault.h"

#include "registry/status.h"

enum {
    USUAL_DELAY_MS = 1000,
    USUAL_HOLD_LIFETIME_MS = 10 * 1000,
    LONGEST_MS = 24 * 60 * 60 * 1000,
};

static const char *const type_names[FAULT_TYPE_COUNT] = {
    "", "close", "expire", "delay", "silence", "stale", "error",
};

typedef struct fault_field {
    const char *name;
    json_type type;
    fault_type only_for; /* FAULT_NONE for all */
} fault_field;

static const fault_field fields[] = {
    {"type", JSON_STRING},
    {"resource", JSON_STRING},
    {"namespace", JSON_STRING},
    {"userAgent", JSON_STRING},
    {"count", JSON_INTEGER},
    {"forMilliseconds", JSON_INTEGER},
    {"chance", JSON_REAL},
    {"seed", JSON_INTEGER},
    {"delayMilliseconds", JSON_INTEGER, FAULT_DELAY},
    {"verb", JSON_STRING, FAULT_ERROR},
    {"code", JSON_INTEGER, FAULT_ERROR},
    {"afterCommit", JSON_BOOLEAN, FAULT_ERROR},
};

const char *fault_type_name(fault_type type) {
    return type_names[type];
}

static fault_type find_type(const char *name) {
    fault_type type = FAULT_TYPE_COUNT - 1;
    while (type > FAULT_NONE && !text_equal(type_names[type], name))
        type--;
    return type;
}

static lw_error *check_member(const json_member *member, fault_type type) {
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const fault_field *field = &fields[i];
        if (!text_equal(field->name, member->key))
            continue;
        if (field->only_for && field->only_for != type)
            return status_bad_request("%s is only for a fault of the type %s", field->name,
                                      type_names[field->only_for]);
        if (!json_is(member->value, field->type) &&
            !(field->type == JSON_REAL && json_is(member->value, JSON_INTEGER)))
            return status_bad_request("%s must be %s", field->name,
                                      json_type_name(&(json){.type = field->type}));
        return NULL;
    }
    return status_bad_request("a fault has no field \"%s\"", member->key);
}

static const char *find_problem(const fault *self, const json *body) {
    if (json_has(body, "count") && self->count < 1)
        return "count must be at least 1";
    if (json_has(body, "forMilliseconds") &&
        (self->lifetime_ms < 1 || self->lifetime_ms > LONGEST_MS))
        return "a fault must last from 1 ms to 24 hours";
    if (self->type == FAULT_DELAY && (self->delay_ms < 1 || self->delay_ms > LONGEST_MS))
        return "a delay must be from 1 ms to 24 hours";
    if (!(self->chance > 0 && self->chance <= 1))
        return "chance must be above 0 and at most 1";
    if (self->type == FAULT_ERROR && self->code != HTTP_CONFLICT &&
        self->code != HTTP_TOO_MANY_REQUESTS && self->code != HTTP_INTERNAL_ERROR)
        return "code must be 409, 429 or 500";
    if (!text_is_one_of(self->verb,
                        TEXT_LIST("", "create", "update", "patch", "delete", "deletecollection")))
        return "verb must be create, update, patch, delete or deletecollection";
    return NULL;
}

static void fill_bounds(fault *self) {
    bool is_bounded = self->count || self->lifetime_ms;
    if ((self->type == FAULT_SILENCE && !self->lifetime_ms) ||
        (self->type == FAULT_DELAY && !is_bounded))
        self->lifetime_ms = USUAL_HOLD_LIFETIME_MS;
    if ((self->type == FAULT_STALE || self->type == FAULT_ERROR) && !is_bounded)
        self->count = 1;
}

lw_error *fault_from_json(fault *out, const json *body) {
    fault_type type = find_type(json_text_at(body, "type"));
    if (!type)
        return status_bad_request(
            "the type of a fault is close, expire, delay, silence, stale or error, not \"%s\"",
            json_text_at(body, "type"));
    JSON_EACH_MEMBER(member, body) {
        lw_error *err = check_member(member, type);
        if (err)
            return err;
    }

    const json *chance = json_get(body, "chance");
    *out = (fault){
        .type = type,
        .resource = json_text_at(body, "resource"),
        .namespace = json_text_at(body, "namespace"),
        .agent = json_text_at(body, "userAgent"),
        .verb = json_text_at(body, "verb"),
        .count = json_integer_at(body, "count", 0),
        .lifetime_ms = json_integer_at(body, "forMilliseconds", 0),
        .chance =
            json_is(chance, JSON_REAL) ? chance->real : (double)json_integer_at(chance, "", 1),
        .seed = json_integer_at(body, "seed", 0),
        .delay_ms =
            json_integer_at(body, "delayMilliseconds", type == FAULT_DELAY ? USUAL_DELAY_MS : 0),
        .code = json_integer_at(body, "code", type == FAULT_ERROR ? HTTP_INTERNAL_ERROR : 0),
        .is_after_commit = json_true_at(body, "afterCommit"),
    };
    const char *problem = find_problem(out, body);
    fill_bounds(out);
    return problem ? status_bad_request("%s", problem) : NULL;
}

static json *unless_zero(arena *arena, int64_t number) {
    return number ? json_new_integer(arena, number) : NULL;
}

json *fault_to_json(arena *arena, const fault *self) {
    return json_build(arena,
                      "{type: %s, resource: %s, namespace: %s, userAgent: %s, verb: %s, count: %j, "
                      "forMilliseconds: %j, chance: %f, seed: %I, delayMilliseconds: %j, code: %j, "
                      "afterCommit: %j, chaos: %j}",
                      type_names[self->type], text_or_null(self->resource),
                      text_or_null(self->namespace), text_or_null(self->agent),
                      text_or_null(self->verb), unless_zero(arena, self->count),
                      unless_zero(arena, self->lifetime_ms), self->chance, self->seed,
                      unless_zero(arena, self->delay_ms), unless_zero(arena, self->code),
                      self->is_after_commit ? json_new_boolean(arena, true) : NULL,
                      self->is_chaos ? json_new_boolean(arena, true) : NULL);
}
