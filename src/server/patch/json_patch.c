/* The reference is laxer than RFC 6902, and so is this: a negative index counts from the end, a
 * missing member can be replaced and reads as null, and a missing "value" is null. */
#include "patch/patch.h"

enum {
    MOST_OPERATIONS = 10000,
    MOST_UNKNOWN_MEMBERS = 100,
    MOST_COPIED_BYTES = 3 * 1024 * 1024,
};

typedef struct patcher {
    arena *arena;
    json *root;
    size_t copied_bytes;
} patcher;

/* Where a pointer leads: a key of an object, or an index of an array. */
typedef struct place {
    json *parent;
    const char *key;
} place;

/* Why an operation does not apply; NULL if it does. */
typedef const char *problem;

static const char no_such_path[] = "its path does not exist";
static const char no_such_source[] = "what it takes from does not exist";

static bool read_index(const char *key, size_t count, size_t *index) {
    int64_t number = 0;
    if (!text_to_int64(key, &number) || number >= (int64_t)count || number < -(int64_t)count)
        return false;
    *index = (size_t)(number < 0 ? number + (int64_t)count : number);
    return true;
}

static json *value_at(place at) {
    size_t index = 0;
    if (json_is(at.parent, JSON_ARRAY))
        return read_index(at.key, at.parent->length, &index) ? at.parent->items[index] : NULL;
    return json_get(at.parent, at.key);
}

/* In an object every key can be read, whether it is there or not. */
static bool is_readable(place at) {
    return json_is(at.parent, JSON_OBJECT) || value_at(at);
}

static char *unescape(char *token) {
    char *out = token;
    for (const char *at = token; *at; at++) {
        if (at[0] == '~' && (at[1] == '0' || at[1] == '1'))
            *out++ = *++at == '0' ? '~' : '/';
        else
            *out++ = *at;
    }
    *out = '\0';
    return token;
}

/* The parent is NULL if the pointer leads nowhere. What precedes the first slash does not count. */
static place locate(const patcher *self, const json *operation, const char *member) {
    char *rest = arena_string(self->arena, json_text(json_get(operation, member)));
    strsep(&rest, "/");
    if (!rest)
        return (place){0};

    place at = {self->root, unescape(strsep(&rest, "/"))};
    while (rest && at.parent)
        at = (place){value_at(at), unescape(strsep(&rest, "/"))};
    return at;
}

static problem add_at(place at, json *value) {
    if (json_is(at.parent, JSON_OBJECT)) {
        json_set(at.parent, at.key, value);
        return NULL;
    }
    if (!json_is(at.parent, JSON_ARRAY))
        return no_such_path;

    size_t index = at.parent->length;
    if (!text_equal(at.key, "-") && !read_index(at.key, index + 1, &index))
        return "its path ends in no index of that list";
    json_insert(at.parent, index, value);
    return NULL;
}

static json *remove_at(place at) {
    size_t index = 0;
    if (json_is(at.parent, JSON_ARRAY) && read_index(at.key, at.parent->length, &index))
        return json_remove_item(at.parent, index);
    return json_remove(at.parent, at.key);
}

static json *or_null(const patcher *self, json *value) {
    return value ? value : json_new_null(self->arena);
}

static bool is_about_root(const json *operation) {
    const json *path = json_get(operation, "path");
    return json_is(path, JSON_STRING) && path->length == 0;
}

static problem run_add(patcher *self, const json *operation) {
    return add_at(locate(self, operation, "path"), or_null(self, json_get(operation, "value")));
}

static problem run_remove(patcher *self, const json *operation) {
    return remove_at(locate(self, operation, "path")) ? NULL : no_such_path;
}

static problem run_replace(patcher *self, const json *operation) {
    json *value = or_null(self, json_get(operation, "value"));
    if (is_about_root(operation)) {
        if (value->type == JSON_OBJECT || value->type == JSON_ARRAY)
            self->root = value;
        return NULL;
    }

    place at = locate(self, operation, "path");
    size_t index = 0;
    if (json_is(at.parent, JSON_ARRAY) && read_index(at.key, at.parent->length, &index))
        at.parent->items[index] = value;
    else if (!json_set(at.parent, at.key, value))
        return no_such_path;
    return NULL;
}

static problem run_move(patcher *self, const json *operation) {
    json *value = remove_at(locate(self, operation, "from"));
    return value ? add_at(locate(self, operation, "path"), value) : no_such_source;
}

static problem run_copy(patcher *self, const json *operation) {
    place from = locate(self, operation, "from");
    if (!is_readable(from))
        return no_such_source;
    const json *value = or_null(self, value_at(from));
    if (!json_nests_within(value, JSON_MAX_DEPTH))
        return "what it copies is nested too deeply";

    buffer text = {0};
    json_write(&text, value);
    self->copied_bytes += text.length;
    buffer_free(&text);
    if (self->copied_bytes > MOST_COPIED_BYTES)
        return "the patch copies more than 3 MiB";
    return add_at(locate(self, operation, "path"), json_clone(self->arena, value));
}

static problem run_test(patcher *self, const json *operation) {
    json *found = self->root;
    if (!is_about_root(operation)) {
        place at = locate(self, operation, "path");
        if (!is_readable(at))
            return no_such_path;
        found = or_null(self, value_at(at));
    }
    return json_equals(found, json_get(operation, "value")) ? NULL : "the value differs";
}

static problem run(patcher *self, const json *operation) {
    static const struct {
        const char *name;
        problem (*run)(patcher *, const json *);
    } kinds[] = {
        {"add", run_add},   {"remove", run_remove}, {"replace", run_replace},
        {"move", run_move}, {"copy", run_copy},     {"test", run_test},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (text_equal(kinds[i].name, json_text_at(operation, "op")))
            return kinds[i].run(self, operation);
    }
    return "op must be add, remove, replace, move, copy or test";
}

static lw_error *check_form(const json *operations) {
    if (!json_is_absent(operations) && operations->type != JSON_ARRAY)
        return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                               "a JSON patch must be an array, not %s", json_type_name(operations));
    JSON_EACH_ITEM(operation, operations) {
        if (operation->type != JSON_OBJECT && operation->type != JSON_NULL)
            return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                                   "operation %zu of the JSON patch must be an object, not %s",
                                   operation_index, json_type_name(operation));
        for (const char *const *name = TEXT_LIST("op", "path", "from"); *name; name++) {
            const json *value = json_get(operation, *name);
            if (!json_is_absent(value) && value->type != JSON_STRING)
                return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                                       "operation %zu of the JSON patch: %s must be a string",
                                       operation_index, *name);
        }
    }
    if (json_count(operations) > MOST_OPERATIONS)
        return error_with_code(HTTP_TOO_LARGE, "RequestEntityTooLarge",
                               "a JSON patch may have %d operations, and this one has %zu",
                               MOST_OPERATIONS, json_count(operations));
    return NULL;
}

static lw_error *refuse(const patcher *self, const char *message) {
    return error_with_details(error_with_code(HTTP_UNPROCESSABLE, LW_ERROR_INVALID, "%s", message),
                              json_new_object(self->arena));
}

lw_error *patch_json(json **object, json *operations) {
    lw_error *err = check_form(operations);
    if (err)
        return err;

    patcher self = {.arena = (*object)->arena, .root = *object};
    JSON_EACH_ITEM(operation, operations) {
        problem why = run(&self, operation);
        if (why)
            return refuse(&self, arena_printf(self.arena,
                                              "operation %zu of the JSON patch (%.20s %.200s) "
                                              "does not apply: %s",
                                              operation_index, json_text_at(operation, "op"),
                                              json_text_at(operation, "path"), why));
    }
    if (!json_nests_within(self.root, JSON_MAX_DEPTH))
        return refuse(&self, "the JSON patch nests the object too deeply");
    *object = self.root;
    return NULL;
}

json *patch_json_unknown_members(const json *operations) {
    json *paths = json_new_array(operations->arena);
    JSON_EACH_ITEM(operation, operations) {
        JSON_EACH_MEMBER(member, operation) {
            if (paths->length < MOST_UNKNOWN_MEMBERS &&
                !text_is_one_of(member->key, TEXT_LIST("op", "path", "from", "value")))
                json_append(
                    paths, json_new_text(paths->arena, arena_printf(paths->arena, "[%zu].%s",
                                                                    operation_index, member->key)));
        }
    }
    return paths;
}
