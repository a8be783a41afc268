#include "registry/custom/json_path.h"

#include "errors.h"

#include <stdlib.h>

enum {
    LONGEST_PATH = 1024 /* which bounds the recursion */
};

typedef enum step_type {
    STEP_FIELD,
    STEP_ALL,
    STEP_DESCENT,
    STEP_SLICE,
    STEP_FILTER,
    STEP_UNION,
} step_type;

/* A path is its first step. The choices of a union are steps whose `next` is the union's. */
struct json_path {
    step_type type;
    const char *name; /* a field's, or a filter's operator: "" if it has none */
    int64_t start;
    int64_t end;
    const json_path *left; /* a filter's operands, where NULL is the item; a union's two choices */
    const json_path *right;
    const json *literal; /* in place of `right` */
    const json_path *next;
};

typedef struct parser {
    arena *arena;
    const char *at;
    bool has_failed;
} parser;

static const json_path *parse_steps(parser *self);

static bool accept(parser *self, const char *token) {
    self->at += strspn(self->at, " ");
    bool is_there = text_starts_with(self->at, token);
    self->at += is_there ? strlen(token) : 0;
    return is_there;
}

static void expect(parser *self, const char *token) {
    self->has_failed |= !accept(self, token);
}

/* Up to one of `ends`, which a backslash makes ordinary. */
static const char *read_until(parser *self, const char *ends) {
    buffer text = {0};
    for (; *self->at && !strchr(ends, *self->at); self->at++) {
        if (*self->at == '\\' && self->at[1])
            self->at++;
        buffer_append_char(&text, *self->at);
    }
    const char *copy = arena_string(self->arena, buffer_text(&text));
    buffer_free(&text);
    return copy;
}

/* NULL if no quote follows. */
static const char *parse_quoted(parser *self) {
    const char *quote = accept(self, "'") ? "'" : accept(self, "\"") ? "\"" : NULL;
    if (!quote)
        return NULL;
    const char *text = read_until(self, quote);
    expect(self, quote);
    return text;
}

static bool parse_integer(parser *self, int64_t *out) {
    char *end = NULL;
    int64_t number = strtoll(self->at, &end, 10);
    if (end == self->at)
        return false;
    self->at = end;
    *out = number;
    return true;
}

static const json *parse_literal(parser *self) {
    const char *text = parse_quoted(self);
    json *value = json_new_text(self->arena, text);
    if (!text)
        lw_error_free(json_parse(&value, self->arena, bytes_of(read_until(self, " )"))));
    self->has_failed |= !value;
    return value;
}

static void parse_filter(parser *self, json_path *step) {
    *step = (json_path){STEP_FILTER, ""};
    expect(self, "@");
    step->left = parse_steps(self);
    for (const char *const *sign = TEXT_LIST("==", "!=", "<=", ">=", "<", ">");
         *sign && !*step->name; sign++) {
        if (accept(self, *sign))
            step->name = arena_string(self->arena, *sign);
    }
    if (*step->name && accept(self, "@"))
        step->right = parse_steps(self);
    else if (*step->name)
        step->literal = parse_literal(self);
    expect(self, ")");
}

static void parse_slice(parser *self, json_path *step) {
    *step = (json_path){STEP_SLICE, .end = INT64_MAX};
    if (accept(self, "*"))
        return;
    bool has_start = parse_integer(self, &step->start);
    if (accept(self, ":"))
        parse_integer(self, &step->end);
    else if (has_start && step->start != -1 && step->start != INT64_MAX)
        step->end = step->start + 1;
    else
        self->has_failed |= !has_start;
}

/* From within a bracket to the end of the path. */
static const json_path *parse_choices(parser *self) {
    json_path *step = ARENA_NEW(self->arena, json_path);
    const char *name = parse_quoted(self);
    if (name)
        *step = (json_path){STEP_FIELD, name};
    else if (accept(self, "?("))
        parse_filter(self, step);
    else
        parse_slice(self, step);

    if (self->has_failed || !accept(self, ",")) {
        expect(self, "]");
        step->next = parse_steps(self);
        return step;
    }
    json_path *both = ARENA_NEW(self->arena, json_path);
    *both = (json_path){STEP_UNION, .left = step, .right = parse_choices(self)};
    both->next = step->next = both->right->next;
    return both;
}

static const json_path *parse_steps(parser *self) {
    if (self->has_failed)
        return NULL;
    if (accept(self, "["))
        return parse_choices(self);
    if (!accept(self, "."))
        return NULL;

    json_path *step = ARENA_NEW(self->arena, json_path);
    if (*self->at == '.') {
        step->type = STEP_DESCENT;
        self->at += self->at[1] == '[';
    } else {
        step->name = read_until(self, " .,[]()=!<>");
        step->type = text_equal(step->name, "*") ? STEP_ALL : STEP_FIELD;
    }
    step->next = parse_steps(self);
    return step;
}

const json_path *json_path_parse(arena *arena, const char *text) {
    parser self = {arena, text, strlen(text) > LONGEST_PATH};
    const json_path *path = parse_steps(&self);
    return self.has_failed || *self.at ? NULL : path;
}

static const json *first(const json_path *step, const json *value, size_t *visits_left);

/* False if they cannot be compared. */
static bool compare(int *order, const json *a, const json *b) {
    if (!a || !b || a->type != b->type)
        return false;
    if (a->type == JSON_STRING)
        *order = strcmp(a->text, b->text);
    else if (a->type == JSON_INTEGER)
        *order = (a->integer > b->integer) - (a->integer < b->integer);
    else if (a->type == JSON_REAL)
        *order = (a->real > b->real) - (a->real < b->real);
    else
        *order = !json_equals(a, b);
    return true;
}

static bool passes(const json_path *filter, const json *item, size_t *visits_left) {
    const json *left = first(filter->left, item, visits_left);
    int order = 0;
    if (!*filter->name)
        return left != NULL;
    if (!compare(&order, left,
                 filter->literal ? filter->literal : first(filter->right, item, visits_left)))
        return false;
    if (text_equal(filter->name, "!="))
        return order != 0;
    return strchr(filter->name, order < 0 ? '<' : order > 0 ? '>' : '=') != NULL;
}

static const json *child_at(const json *parent, size_t index) {
    return parent->type == JSON_ARRAY ? parent->items[index] : parent->members[index].value;
}

static const json *first_below(const json_path *step, const json *parent, size_t *visits_left) {
    const json *found = NULL;
    for (size_t i = 0; !found && *visits_left > 0 && i < json_count(parent); i++)
        found = first(step, child_at(parent, i), visits_left);
    return found;
}

static const json *first_in_list(const json_path *step, const json *list, size_t *visits_left) {
    int64_t length = json_is(list, JSON_ARRAY) ? list->length : 0;
    int64_t start = step->start < 0 ? step->start + length : step->start;
    int64_t end = step->type == STEP_FILTER || step->end > length ? length
                  : step->end < 0                                 ? step->end + length
                                                                  : step->end;
    const json *found = NULL;
    for (int64_t i = start; !found && *visits_left > 0 && i >= 0 && i < end; i++) {
        if (step->type != STEP_FILTER || passes(step, list->items[i], visits_left))
            found = first(step->next, list->items[i], visits_left);
    }
    return found;
}

static const json *first(const json_path *step, const json *value, size_t *visits_left) {
    if (*visits_left == 0)
        return NULL;
    --*visits_left;
    if (!step || !value)
        return value;

    const json *found = NULL;
    switch (step->type) {
    case STEP_FIELD:
        return first(step->next, *step->name ? json_get(value, step->name) : value, visits_left);
    case STEP_ALL:
        return first_below(step->next, value, visits_left);
    case STEP_DESCENT:
        found = first(step->next, value, visits_left);
        return found ? found : first_below(step, value, visits_left);
    case STEP_UNION:
        found = first(step->left, value, visits_left);
        return found ? found : first(step->right, value, visits_left);
    case STEP_SLICE:
    case STEP_FILTER:
        return first_in_list(step, value, visits_left);
    }
    return NULL;
}

const json *json_path_first(const json_path *self, const json *root, size_t most_visits) {
    return first(self, root, &most_visits);
}
