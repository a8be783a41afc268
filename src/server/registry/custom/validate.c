/* The causes are those of kube-apiserver, down to its habit of blaming the root for what it cannot
 * place. Tests of operators look for its phrases, such as "in body should match". */
#include "registry/custom/validate.h"

#include "hash_map.h"

#include <inttypes.h>
#include <math.h>

#define LARGEST_EXACT_INTEGER 9007199254740991.0
#define ROUNDING_TOLERANCE 1e-9

/* Branches and choices multiply with the items of a list. The largest object takes a fraction of
 * this under a plain schema. */
enum {
    MOST_STEPS = 10 * 1000 * 1000
};

typedef struct validator {
    causes *found; /* NULL while a branch is only being tried */
    arena *arena;
    size_t *steps; /* shared with the validators of branches */
    const field_path *root;
    bool has_failed;
    size_t merit; /* how much of the value was looked at, to tell the nearest branch */
} validator;

static void check(validator *self, const structural *node, const json *value, const json *old,
                  const field_path *path);

/* False once there have been too many. From then on no verdict means anything. */
static bool take_steps(const validator *self, size_t count) {
    *self->steps += count;
    return *self->steps <= MOST_STEPS;
}

/* Returns whether a cause is wanted. */
static bool fail(validator *self) {
    self->has_failed = true;
    return self->found && !causes_are_full(self->found) && *self->steps <= MOST_STEPS;
}

static const char *name_of(const validator *self, const field_path *path) {
    buffer text = {0};
    field_path_write(&text, path);
    const char *name = arena_string(self->arena, buffer_text(&text));
    buffer_free(&text);
    return name;
}

LW_PRINTF(4, 5)
static void refuse(validator *self, const field_path *path, const json *value, const char *format,
                   ...) {
    if (!fail(self))
        return;
    va_list arguments;
    va_start(arguments, format);
    cause_invalid(self->found, path, value, "%s in body %s", name_of(self, path),
                  arena_vprintf(self->arena, format, arguments));
    va_end(arguments);
}

static void refuse_at_root(validator *self, const field_path *path, const char *problem) {
    if (fail(self))
        cause_invalid(self->found, self->root, json_new_text(self->arena, ""), "\"%s\" %s",
                      name_of(self, path), problem);
}

static void refuse_type(validator *self, const field_path *path, const char *wanted,
                        const char *actual) {
    if (fail(self))
        cause_wrong_type(self->found, path, json_new_text(self->arena, actual),
                         "%s in body must be of type %s: \"%.200s\"", name_of(self, path), wanted,
                         actual);
}

static bool is_number(const json *value) {
    return json_is(value, JSON_INTEGER) || json_is(value, JSON_REAL);
}

static double to_real(const json *number) {
    return number->type == JSON_INTEGER ? (double)number->integer : number->real;
}

static bool is_nearly_whole(double number) {
    return fabs(number) <= LARGEST_EXACT_INTEGER &&
           fabs(number - round(number)) <= ROUNDING_TOLERANCE * fabs(number);
}

static bool is_whole(const json *value) {
    return value->type == JSON_INTEGER ||
           (value->type == JSON_REAL && fabs(value->real) <= LARGEST_EXACT_INTEGER &&
            value->real == trunc(value->real));
}

static bool has_type(const structural *node, const json *value) {
    if (value->type == JSON_NULL && node->is_nullable)
        return true;
    switch (node->type) {
    case VALUE_ANY:
        return true;
    case VALUE_ARRAY:
        return value->type == JSON_ARRAY;
    case VALUE_BOOLEAN:
        return value->type == JSON_BOOLEAN;
    case VALUE_INTEGER:
        return is_whole(value);
    case VALUE_NUMBER:
        return is_number(value);
    case VALUE_OBJECT:
        return value->type == JSON_OBJECT;
    case VALUE_STRING:
        return value->type == JSON_STRING;
    case VALUE_INT_OR_STRING:
        return value->type == JSON_STRING || is_whole(value);
    }
    return false;
}

static void check_type(validator *self, const structural *node, const json *value,
                       const field_path *path) {
    static const char *const names[] = {
        [JSON_NULL] = "null",     [JSON_BOOLEAN] = "boolean", [JSON_INTEGER] = "integer",
        [JSON_REAL] = "number",   [JSON_STRING] = "string",   [JSON_ARRAY] = "array",
        [JSON_OBJECT] = "object",
    };
    if (has_type(node, value))
        return;
    refuse_type(self, path,
                node->type == VALUE_INT_OR_STRING ? "integer,string"
                                                  : json_text_at(node->source, "type"),
                names[value->type]);
}

static void check_choices(validator *self, const json *choices, const json *value,
                          const field_path *path) {
    JSON_EACH_ITEM(choice, choices) {
        if (!take_steps(self, 1 + json_count(value)) ||
            (value->type != JSON_NULL && json_equals(choice, value)))
            return;
    }
    if (json_count(choices) == 0 || !fail(self))
        return;
    const char **names = arena_zeroed(self->arena, json_count(choices) + 1, sizeof *names);
    JSON_EACH_ITEM(choice, choices)
        names[choice_index] =
            choice->type == JSON_STRING ? choice->text : json_to_text(self->arena, choice);
    cause_unsupported(self->found, path, value, names);
}

static int compare_numbers(const json *a, const json *b) {
    if (a->type == JSON_INTEGER && b->type == JSON_INTEGER)
        return (a->integer > b->integer) - (a->integer < b->integer);
    return (to_real(a) > to_real(b)) - (to_real(a) < to_real(b));
}

static bool is_multiple(const json *value, const json *factor) {
    if (to_real(factor) <= 0)
        return false;
    if (value->type == JSON_INTEGER && factor->type == JSON_INTEGER)
        return value->integer % factor->integer == 0;
    return is_nearly_whole(to_real(value) / to_real(factor));
}

static void check_number(validator *self, const json *keywords, const json *value,
                         const field_path *path) {
    const json *factor = json_get(keywords, "multipleOf");
    if (is_number(factor) && !is_multiple(value, factor))
        refuse(self, path, value, "should be a multiple of %.16g", to_real(factor));

    const json *least = json_get(keywords, "minimum");
    bool is_open = json_true_at(keywords, "exclusiveMinimum");
    if (is_number(least) && compare_numbers(value, least) < (is_open ? 1 : 0))
        refuse(self, path, value, "should be greater than %s%.16g", is_open ? "" : "or equal to ",
               to_real(least));

    const json *most = json_get(keywords, "maximum");
    is_open = json_true_at(keywords, "exclusiveMaximum");
    if (is_number(most) && compare_numbers(most, value) < (is_open ? 1 : 0))
        refuse(self, path, value, "should be less than %s%.16g", is_open ? "" : "or equal to ",
               to_real(most));
}

static int64_t count_characters(const char *text) {
    int64_t count = 0;
    for (; *text; text++)
        count += ((unsigned char)*text & 0xc0) != 0x80;
    return count;
}

static bool check_length(validator *self, const json *keywords, const json *value,
                         const field_path *path) {
    int64_t length = count_characters(value->text);
    int64_t least = json_integer_at(keywords, "minLength", 0);
    int64_t most = json_integer_at(keywords, "maxLength", INT64_MAX);
    if (length > most && fail(self))
        cause_too_long(self->found, path, (size_t)most);
    if (length <= most && length < least)
        refuse(self, path, value, "should be at least %" PRId64 " chars long", least);
    return length >= least && length <= most;
}

static bool has_format(const structural *node, const char *text) {
    return (!node->format_pattern ||
            pattern_search(node->format_pattern, text) == PATTERN_MATCHES) &&
           (!node->format->check || node->format->check(text));
}

static void check_string(validator *self, const structural *node, const json *value,
                         const field_path *path) {
    if ((node->has_bounds || node->pattern || node->format) && !take_steps(self, value->length))
        return;
    bool fits = !node->has_bounds || check_length(self, node->source, value, path);
    pattern_verdict verdict =
        fits && node->pattern ? pattern_search(node->pattern, value->text) : PATTERN_MATCHES;
    if (verdict != PATTERN_MATCHES)
        refuse(self, path, value, "%s '%s'",
               verdict == PATTERN_DIFFERS ? "should match" : "is too costly to match against",
               json_text_at(node->source, "pattern"));
    if (node->format && !has_format(node, value->text))
        refuse_type(self, path, json_text_at(node->source, "format"), value->text);
}

static void check_count(validator *self, const json *keywords, const json *value,
                        const field_path *path) {
    bool is_list = value->type == JSON_ARRAY;
    int64_t least = json_integer_at(keywords, is_list ? "minItems" : "minProperties", 0);
    int64_t most = json_integer_at(keywords, is_list ? "maxItems" : "maxProperties", INT64_MAX);
    if (value->length < least)
        refuse(self, path, &(json){JSON_INTEGER, .integer = value->length},
               "should have at least %" PRId64 " %s", least, is_list ? "items" : "properties");
    if (value->length > most && fail(self))
        cause_too_many(self->found, path, value->length, (size_t)most);
}

/* Only the items of a keyed list can be told to be the same as before. */
static void check_items(validator *self, const structural *node, const json *list, const json *old,
                        const field_path *path) {
    size_t key_count = json_count(json_get(node->source, X_LIST_KEYS));
    if (!take_steps(self, key_count * (json_count(list) + json_count(old))))
        return;
    hash_map earlier = {0};
    JSON_EACH_ITEM(item, node->list_type == SCHEMA_LIST_MAP ? old : NULL)
        hash_map_put(&earlier,
                     json_to_text(self->arena, list_item_identity(self->arena, node, item)), item);
    JSON_EACH_ITEM(item, list) {
        const json *before = NULL;
        if (earlier.count > 0)
            before = hash_map_get(
                &earlier, json_to_text(self->arena, list_item_identity(self->arena, node, item)));
        check(self, node->items, item, before, PATH_INDEX(path, item_index));
    }
    hash_map_free(&earlier);
}

static void check_members(validator *self, const structural *node, const json *object,
                          const json *old, const field_path *path) {
    const json *others = node->is_map ? json_get(node->source, "additionalProperties") : NULL;
    bool is_closed = json_is(others, JSON_BOOLEAN) && !others->boolean;
    JSON_EACH_MEMBER(member, object) {
        const structural *child = structural_member(node, member->key);
        if (!child && is_closed)
            refuse(self, path, member->value, "may not have the property %s", member->key);
        check(self, child, member->value, json_get(old, member->key),
              PATH_FIELD(path, member->key));
    }
    take_steps(self, json_count(node->required));
    JSON_EACH_ITEM(name, node->required) {
        if (!json_get(object, json_text(name)) && fail(self))
            cause_required(self->found, PATH_FIELD(path, json_text(name)), NULL);
    }
}

/* Returns how many pass. `nearest` is the failing one that got furthest. */
static size_t try_branches(const structural **nearest, const validator *self, branches list,
                           const json *value) {
    size_t passes = 0;
    size_t best_merit = 0;
    for (size_t i = 0; i < list.count; i++) {
        validator trial = {.arena = self->arena, .steps = self->steps};
        check(&trial, list.nodes[i], value, NULL, NULL);
        passes += !trial.has_failed;
        if (trial.has_failed && trial.merit > best_merit) {
            *nearest = list.nodes[i];
            best_merit = trial.merit;
        }
    }
    return passes;
}

static void check_alternatives(validator *self, branches list, size_t most, const char *problem,
                               const json *value, const field_path *path) {
    const structural *nearest = NULL;
    size_t passes = try_branches(&nearest, self, list, value);
    if (list.count == 0 || (passes > 0 && passes <= most))
        return;
    refuse_at_root(self, path, problem);
    if (passes == 0 && self->found)
        check(self, nearest, value, NULL, path);
}

static void check_branches(validator *self, const structural *node, const json *value,
                           const field_path *path) {
    check_alternatives(self, node->any_of, SIZE_MAX, "must validate at least one schema (anyOf)",
                       value, path);
    check_alternatives(self, node->one_of, 1, "must validate one and only one schema (oneOf)",
                       value, path);

    validator all = {self->found, self->arena, self->steps, self->root};
    for (size_t i = 0; i < node->all_of.count; i++)
        check(&all, node->all_of.nodes[i], value, NULL, path);
    if (all.has_failed)
        refuse_at_root(self, path, "must validate all the schemas (allOf)");

    validator trial = {.arena = self->arena, .steps = self->steps};
    check(&trial, node->negated, value, NULL, NULL);
    if (node->negated && !trial.has_failed)
        refuse_at_root(self, path, "must not validate the schema (not)");
}

static void check(validator *self, const structural *node, const json *value, const json *old,
                  const field_path *path) {
    if (!node || !take_steps(self, 1 + json_count(value)) || json_equals(value, old))
        return;
    self->merit += has_type(node, value) ? 2 : 1;
    check_type(self, node, value, path);
    if (value->type != JSON_NULL)
        check_branches(self, node, value, path);
    if (value->type == JSON_STRING)
        check_string(self, node, value, path);
    if (node->has_bounds && is_number(value))
        check_number(self, node->source, value, path);
    if (value->type == JSON_ARRAY)
        check_items(self, node, value, old, path);
    if (node->has_bounds && (value->type == JSON_ARRAY || value->type == JSON_OBJECT))
        check_count(self, node->source, value, path);
    check_choices(self, node->choices, value, path);
    if (value->type == JSON_OBJECT)
        check_members(self, node, value, old, path);
}

bool validate_value(causes *found, const structural *node, const json *value, const json *old,
                    const field_path *path) {
    size_t steps = 0;
    validator self = {found, found->arena, &steps, path};
    if (value)
        check(&self, node, value, old, path);
    if (steps > MOST_STEPS)
        cause_invalid(found, path, json_new_text(found->arena, ""),
                      "is too costly to check against its schema");
    return steps <= MOST_STEPS;
}
