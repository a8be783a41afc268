/* A function that reads returns the end of what it has read, or NULL to give up. */
#include "json/outline.h"

#include "json/compact.h"

enum {
    OUTLINED_LEVELS = 2
};

typedef struct outliner {
    buffer *places;
    arena scratch;
    json_scanner scanner;
} outliner;

/* For the tokens that are too rare to be worth a second reader. */
static bool parser_accepts(outliner *self, const char *start, const char *end) {
    json *value = NULL;
    lw_error_free(json_parse(&value, &self->scratch, (bytes){start, (size_t)(end - start)}));
    return value != NULL;
}

static bool has_only_simple_characters(bytes text) {
    for (const char *at = text.data; at < text.data + text.length;) {
        if (!json_read_simple_character(&at))
            return false;
    }
    return true;
}

static inline bool is_simple(const outliner *self, json_quoted string) {
    return self->scanner.is_nearly_plain || string.is_plain ||
           has_only_simple_characters(string.text);
}

static bool is_before_once_decoded(const char *a, const char *b) {
    while (*a != '"' && *b != '"') {
        int difference = json_read_simple_character(&a) - json_read_simple_character(&b);
        if (difference != 0)
            return difference < 0;
    }
    return *b != '"';
}

/* How many bytes `first` has in common with `second`, which lies after it in the text. It may count
 * too few near the end of the text, and stops soon after the end of `second`. */
static inline size_t count_common(const outliner *self, const char *first, bytes second) {
    size_t room = (size_t)(self->scanner.end - second.data);
    size_t count = 0;
    for (; count < second.length && count + sizeof(uint64_t) <= room; count += sizeof(uint64_t)) {
        uint64_t difference = json_load_word(first + count) ^ json_load_word(second.data + count);
        if (difference)
            return count + json_first_mark(difference);
    }
    return count;
}

/* Both keys are simple. Unless an escape is where they part, their text tells their order. */
static inline bool is_before(const outliner *self, const char *first, bytes second) {
    size_t common = count_common(self, first, second);
    if (common >= second.length)
        return false;
    const char *a = first + common;
    const char *b = second.data + common;
    if (*a == *b || *a == '\\' || *b == '\\' || a[-1] == '\\')
        return is_before_once_decoded(first, second.data);
    return *a == '"' || *a < *b;
}

static const char *pass_word(outliner *self, const char *start) {
    json word;
    const char *at = json_word_end(start, self->scanner.end);
    bool is_valid = json_read_simple_word(&word, (bytes){start, (size_t)(at - start)}) ||
                    parser_accepts(self, start, at);
    return is_valid ? at : NULL;
}

static const char *pass_array(outliner *self, const char *at, int depth);
static const char *pass_object(outliner *self, const char *at, int depth, bytes key);

JSON_INLINE const char *pass_value(outliner *self, const char *start, int depth, bytes key) {
    const char *end = self->scanner.end;
    const char *at = start;
    if (json_skip(&at, end, '"')) {
        json_quoted string;
        at = json_scan_string(&self->scanner, &string, at);
        return at && (is_simple(self, string) || parser_accepts(self, start, at)) ? at : NULL;
    }
    if (json_skip(&at, end, '{')) {
        if (depth == JSON_MAX_DEPTH)
            return NULL;
        return json_skip(&at, end, '}') ? at : pass_object(self, at, depth + 1, key);
    }
    if (json_skip(&at, end, '['))
        return depth < JSON_MAX_DEPTH ? pass_array(self, at, depth + 1) : NULL;
    return pass_word(self, at);
}

static const char *pass_array(outliner *self, const char *at, int depth) {
    const char *end = self->scanner.end;
    for (bool is_first = true; at && !json_skip(&at, end, ']'); is_first = false) {
        if (!is_first && !json_skip(&at, end, ','))
            return NULL;
        at = pass_value(self, at, depth, (bytes){0});
    }
    return at;
}

/* It is not empty. */
static const char *pass_object(outliner *self, const char *at, int depth, bytes key) {
    const char *end = self->scanner.end;
    const char *previous = NULL;
    do {
        json_quoted name;
        const char *value = json_scan_key(&self->scanner, &name, at);
        if (!value || !is_simple(self, name) || (previous && !is_before(self, previous, name.text)))
            return NULL;
        at = pass_value(self, value, depth, name.text);
        if (!at)
            return NULL;
        if (depth <= OUTLINED_LEVELS) {
            const json_place place = {key, name.text, {value, (size_t)(at - value)}};
            buffer_append(self->places, &place, sizeof place);
        }
        previous = name.text.data;
    } while (json_skip(&at, end, ','));
    return json_skip(&at, end, '}') ? at : NULL;
}

bool json_outline(buffer *places, bytes text) {
    if (text.length == 0 || *text.data != '{')
        return false;
    outliner self; /* not zeroed, for the size of its scanner */
    self.places = places;
    self.scratch = (arena){0};
    json_scanner_start(&self.scanner, text);
    bool is_whole = pass_value(&self, text.data, 0, (bytes){0}) == self.scanner.end;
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
