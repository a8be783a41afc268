/* A function that reads returns the end of what it has read, or NULL to give up. */
#include "json/outline.h"

#include "json/compact.h"

enum {
    OUTLINED_LEVELS = 2
};

typedef struct outliner {
    buffer *places;
    const char *end;
    arena scratch;
} outliner;

/* For the tokens that are too rare to be worth a second reader. */
static bool parser_accepts(outliner *self, const char *start, const char *end) {
    json *value = NULL;
    lw_error_free(json_parse(&value, &self->scratch, (bytes){start, (size_t)(end - start)}));
    return value != NULL;
}

static bool is_simple(json_quoted string) {
    for (const char *at = string.text.data;
         !string.is_plain && at < string.text.data + string.text.length;) {
        if (!json_read_simple_character(&at))
            return false;
    }
    return true;
}

/* Both are simple. */
static inline bool is_before(bytes first, bytes second) {
    const char *a = first.data;
    const char *b = second.data;
    while (*a != '"' && *b != '"') {
        int difference = json_read_simple_character(&a) - json_read_simple_character(&b);
        if (difference != 0)
            return difference < 0;
    }
    return *b != '"';
}

static const char *pass_array(outliner *self, const char *at, int depth);
static const char *pass_object(outliner *self, const char *at, int depth, bytes key);

static inline const char *pass_value(outliner *self, const char *at, int depth, bytes key) {
    const char *start = at;
    if (json_skip(&at, self->end, '{'))
        return depth < JSON_MAX_DEPTH ? pass_object(self, at, depth + 1, key) : NULL;
    if (json_skip(&at, self->end, '['))
        return depth < JSON_MAX_DEPTH ? pass_array(self, at, depth + 1) : NULL;

    json_quoted string;
    if ((at = json_read_quoted(&string, start, self->end)))
        return is_simple(string) || parser_accepts(self, start, at) ? at : NULL;
    json word;
    at = json_word_end(start, self->end);
    bool is_valid = json_read_simple_word(&word, (bytes){start, (size_t)(at - start)}) ||
                    parser_accepts(self, start, at);
    return is_valid ? at : NULL;
}

static const char *pass_array(outliner *self, const char *at, int depth) {
    for (bool is_first = true; at && !json_skip(&at, self->end, ']'); is_first = false) {
        if (!is_first && !json_skip(&at, self->end, ','))
            return NULL;
        at = pass_value(self, at, depth, (bytes){0});
    }
    return at;
}

static const char *pass_object(outliner *self, const char *at, int depth, bytes key) {
    for (bytes previous = {0}; !json_skip(&at, self->end, '}');) {
        if (previous.data && !json_skip(&at, self->end, ','))
            return NULL;
        json_quoted name;
        const char *value = json_read_key(&name, at, self->end);
        if (!value || !is_simple(name) || (previous.data && !is_before(previous, name.text)))
            return NULL;
        at = pass_value(self, value, depth, name.text);
        if (!at)
            return NULL;
        if (depth <= OUTLINED_LEVELS) {
            const json_place place = {key, name.text, {value, (size_t)(at - value)}};
            buffer_append(self->places, &place, sizeof place);
        }
        previous = name.text;
    }
    return at;
}

bool json_outline(buffer *places, bytes text) {
    if (text.length == 0 || *text.data != '{')
        return false;
    outliner self = {places, text.data + text.length};
    bool is_whole = pass_value(&self, text.data, 0, (bytes){0}) == self.end;
    arena_free(&self.scratch);
    return is_whole && !places->failed;
}

/* Whether `key`, which is simple, is the first step of `*path`. If so, moves past that. */
static bool take_step(const char **path, bytes key) {
    const char *step = *path;
    for (const char *at = key.data; *at != '"'; step++) {
        if (*step == '.' || *step != json_read_simple_character(&at))
            return false;
    }
    if (*step != '.' && *step != '\0')
        return false;
    *path = *step ? step + 1 : step;
    return true;
}

static const char *copy_step(arena *arena, const char *path) {
    return arena_copy(arena, path, strcspn(path, "."));
}

void json_outline_excerpt(json *excerpt, const buffer *places, const char *path) {
    arena *arena = excerpt->arena;
    JSON_EACH_PLACE(place, places) {
        const char *rest = path;
        if (place->parent.data && !(take_step(&rest, place->parent) && *rest))
            continue;
        const char *step = rest;
        if (!take_step(&rest, place->key) || (!place->parent.data && *rest))
            continue;

        json *value = NULL;
        lw_error_free(json_parse(&value, arena, place->value));
        json *parent =
            place->parent.data ? json_ensure_object(excerpt, copy_step(arena, path)) : excerpt;
        json_set(parent, copy_step(arena, step), value);
        return;
    }
}
