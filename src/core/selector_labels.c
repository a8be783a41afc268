/* Label selectors, from text and from LabelSelector objects.
 *
 *     selector    = [ requirement { "," requirement } ]
 *     requirement = [ "!" ] key
 *                 | key ( "=" | "==" | "!=" | ">" | "<" ) [ value ]
 *                 | key ( "in" | "notin" ) "(" [ value ] { "," [ value ] } ")"
 *
 * "in" and "notin" are keys and values like any other, except where an operator is due. */
#include "selector.h"

#include "errors.h"
#include "names.h"

#include <stdlib.h>

#define SPACES " \t\r\n"
#define SYMBOLS "=!(),<>"

typedef struct parser {
    arena *arena;
    bytes token;             /* the next one; empty at the end */
    const char **free_value; /* in one array for all requirements */
} parser;

/* Both makers put all values in one array, so its order is the order of writing. */
static int compare_requirements(const void *left, const void *right) {
    const requirement *a = left;
    const requirement *b = right;
    int order = strcmp(a->key, b->key);
    return order != 0 ? order : (a->values > b->values) - (a->values < b->values);
}

static lw_error *check_requirement(const requirement *self) {
    const char *problem = name_check_qualified(self->key);
    if (problem)
        return lw_error_new(LW_ERROR_BAD_INPUT, "invalid label key \"%s\": %s", self->key, problem);

    bool is_bound =
        self->operation == SELECTOR_GREATER_THAN || self->operation == SELECTOR_LESS_THAN;
    for (size_t i = 0; i < self->value_count; i++) {
        int64_t bound = 0;
        problem = is_bound && !text_to_int64(self->values[i], &bound)
                      ? "must be an integer after > or <"
                      : name_check_label_value(self->values[i]);
        if (problem)
            return lw_error_new(LW_ERROR_BAD_INPUT, "invalid value \"%s\" for the label \"%s\": %s",
                                self->values[i], self->key, problem);
    }
    return NULL;
}

/* Checks and sorts what a maker has collected. Takes its error. */
static lw_error *finish(selector *self, const arena *arena, lw_error *err) {
    if (!err && arena->failed)
        err = error_out_of_memory();
    for (size_t i = 0; !err && i < self->count; i++) {
        requirement *term = &self->requirements[i];
        err = check_requirement(term);
        qsort(term->values, term->value_count, sizeof *term->values, text_compare_items);
    }
    if (err) {
        *self = (selector){0};
        return err;
    }
    qsort(self->requirements, self->count, sizeof *self->requirements, compare_requirements);
    return NULL;
}

static void advance(parser *self) {
    const char *at = self->token.data + self->token.length;
    at += strspn(at, SPACES);
    size_t length = strcspn(at, SPACES SYMBOLS);
    if (length == 0 && *at)
        length = (*at == '=' || *at == '!') && at[1] == '=' ? 2 : 1;
    self->token = (bytes){at, length};
}

static bool is_at(const parser *self, const char *token) {
    return bytes_equal(self->token, bytes_of(token));
}

static bool is_at_word(const parser *self) {
    return self->token.length > 0 && !strchr(SYMBOLS, self->token.data[0]);
}

static bool is_at_end_of_requirement(const parser *self) {
    return is_at(self, ",") || is_at(self, "");
}

static bool take(parser *self, const char *token) {
    bool is_there = is_at(self, token);
    if (is_there)
        advance(self);
    return is_there;
}

static const char *take_word(parser *self) {
    const char *word = arena_copy(self->arena, self->token.data, self->token.length);
    advance(self);
    return word;
}

static lw_error *expected(const parser *self, const char *what) {
    if (is_at(self, ""))
        return lw_error_new(LW_ERROR_BAD_INPUT, "expected %s, but the selector ends", what);
    return lw_error_new(LW_ERROR_BAD_INPUT, "expected %s, but found \"%.*s\"", what,
                        (int)self->token.length, self->token.data);
}

static void add_value(requirement *self, const char *value) {
    self->values[self->value_count++] = value;
}

/* A missing value is the empty one. Kubernetes reads commas in pairs and wants a value after a
 * pair, so it refuses "(a,,)" but takes "(a,,,)". */
static lw_error *parse_set(parser *self, requirement *term) {
    if (!take(self, "("))
        return expected(self, "\"(\"");
    bool has_empty = is_at(self, ",") || is_at(self, ")");
    while (!take(self, ")")) {
        if (is_at_word(self)) {
            add_value(term, take_word(self));
            if (!is_at(self, ",") && !is_at(self, ")"))
                return expected(self, "\",\" or \")\"");
        } else if (take(self, ",")) {
            has_empty |= is_at(self, ",") || is_at(self, ")");
            if (take(self, ",") && is_at(self, ")"))
                return expected(self, "a value");
        } else {
            return expected(self, "a value or \")\"");
        }
    }
    if (has_empty)
        add_value(term, "");
    return NULL;
}

static bool take_operator(parser *self, requirement *term) {
    static const struct {
        const char *token;
        selector_operator operation;
        bool is_set;
    } operators[] = {
        {"=", SELECTOR_IN},
        {"==", SELECTOR_IN},
        {"!=", SELECTOR_NOT_IN},
        {">", SELECTOR_GREATER_THAN},
        {"<", SELECTOR_LESS_THAN},
        {"in", SELECTOR_IN, true},
        {"notin", SELECTOR_NOT_IN, true},
    };
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (take(self, operators[i].token)) {
            term->operation = operators[i].operation;
            term->is_set = operators[i].is_set;
            return true;
        }
    }
    return false;
}

static lw_error *parse_requirement(parser *self, requirement *term) {
    bool is_negated = take(self, "!");
    if (!is_at_word(self))
        return expected(self, "a label's key");
    term->key = take_word(self);
    term->operation = is_negated ? SELECTOR_DOES_NOT_EXIST : SELECTOR_EXISTS;
    if (is_negated || is_at_end_of_requirement(self))
        return NULL;

    if (!take_operator(self, term))
        return expected(self, "one of in, notin, =, ==, !=, > and <");
    if (term->is_set)
        return parse_set(self, term);
    if (!is_at_word(self) && !is_at_end_of_requirement(self))
        return expected(self, "a value");
    add_value(term, is_at_word(self) ? take_word(self) : "");
    return NULL;
}

lw_error *selector_parse_labels(selector *out, arena *arena, const char *text) {
    *out = (selector){0};
    parser self = {.arena = arena, .token.data = text ? text : ""};
    advance(&self);
    if (is_at(&self, ""))
        return NULL;

    size_t most = 1; /* of requirements, and of values */
    for (const char *at = self.token.data; *at; at++)
        most += *at == ',';
    out->requirements = arena_zeroed(arena, most, sizeof *out->requirements);
    self.free_value = arena_zeroed(arena, most, sizeof *self.free_value);
    if (!out->requirements || !self.free_value)
        return error_out_of_memory();

    lw_error *err = NULL;
    do {
        requirement *term = &out->requirements[out->count++];
        term->values = self.free_value;
        err = parse_requirement(&self, term);
        self.free_value += term->value_count > 0 ? term->value_count : 1;
    } while (!err && take(&self, ","));
    if (!err && !is_at(&self, ""))
        err = expected(&self, "\",\" or the end");
    return finish(out, arena, lw_error_wrap(err, "unable to parse requirement"));
}

static lw_error *read_expression(requirement *out, arena *arena, const json *expression) {
    const char *name = json_text_at(expression, "operator");
    const json *values = json_get(expression, "values");
    out->key = arena_string(arena, json_text_at(expression, "key"));
    out->is_set = text_is_one_of(name, TEXT_LIST("In", "NotIn"));
    if (out->is_set)
        out->operation = text_equal(name, "In") ? SELECTOR_IN : SELECTOR_NOT_IN;
    else if (text_is_one_of(name, TEXT_LIST("Exists", "DoesNotExist")))
        out->operation = text_equal(name, "Exists") ? SELECTOR_EXISTS : SELECTOR_DOES_NOT_EXIST;
    else
        return lw_error_new(LW_ERROR_BAD_INPUT, "\"%s\" is not a label selector's operator", name);

    JSON_EACH_ITEM(value, values)
        add_value(out, arena_string(arena, json_text(value)));
    if (out->is_set != (out->value_count > 0))
        return lw_error_new(LW_ERROR_BAD_INPUT, "the operator %s %s", name,
                            out->is_set ? "needs values" : "takes no values");
    return NULL;
}

lw_error *selector_from_json(selector *out, arena *arena, const json *label_selector) {
    *out = (selector){0};
    const json *labels = json_get(label_selector, "matchLabels");
    const json *expressions = json_get(label_selector, "matchExpressions");
    size_t count = json_count(labels) + json_count(expressions);
    if (count == 0)
        return NULL;

    size_t most_values = count;
    JSON_EACH_ITEM(expression, expressions)
        most_values += json_count(json_get(expression, "values"));
    out->requirements = arena_zeroed(arena, count, sizeof *out->requirements);
    const char **free_value = arena_zeroed(arena, most_values, sizeof *free_value);
    if (!out->requirements || !free_value)
        return error_out_of_memory();

    JSON_EACH_MEMBER(label, labels) {
        requirement *term = &out->requirements[out->count++];
        *term = (requirement){arena_string(arena, label->key), SELECTOR_IN, free_value++};
        add_value(term, arena_string(arena, json_text(label->value)));
    }
    lw_error *err = NULL;
    for (size_t i = 0; !err && json_item(expressions, i); i++) {
        requirement *term = &out->requirements[out->count++];
        term->values = free_value;
        err = read_expression(term, arena, json_item(expressions, i));
        free_value += term->value_count + 1;
    }
    return finish(out, arena, err);
}
