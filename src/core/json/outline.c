/* Checks a text while it notes where the outer members lie. A function that reads returns the end
 * of what it has read, or NULL to give up. */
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
            return count + (size_t)__builtin_ctzll(le64toh(difference)) / 8;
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

ALWAYS_INLINE const char *pass_value(outliner *self, const char *start, int depth, bytes key) {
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

typedef struct path_step {
    bytes name;
    bytes spelling; /* as a key of the text has it */
} path_step;

/* Returns the first step of `*path`, and moves past it. */
static path_step take_step(arena *arena, const char **path) {
    const char *end = strchrnul(*path, '.');
    bytes name = {*path, (size_t)(end - *path)};
    *path = end + (*end == '.');
    if (json_plain_prefix(name.data, name.length) == name.length)
        return (path_step){name, name};
    bytes quoted = bytes_of(json_to_text(arena, json_new_text_from_bytes(arena, name)));
    return (path_step){name, quoted.data ? (bytes){quoted.data + 1, quoted.length - 2} : name};
}

static const json_place *find_place(const buffer *places, bytes parent, bytes key) {
    JSON_EACH_PLACE(place, places) {
        if (bytes_equal(place->key, key) && !place->parent.data == !parent.data &&
            bytes_equal(place->parent, parent))
            return place;
    }
    return NULL;
}

void json_outline_excerpt(json *excerpt, const buffer *places, const char *path) {
    arena *arena = excerpt->arena;
    path_step parent = {0};
    path_step step = take_step(arena, &path);
    if (*path) {
        parent = step;
        step = take_step(arena, &path);
    }
    const json_place *place = find_place(places, parent.spelling, step.spelling);
    if (!place)
        return;

    json *value = NULL;
    lw_error_free(json_parse(&value, arena, place->value));
    const char *above = arena_copy(arena, parent.name.data, parent.name.length);
    if (above)
        json_set(json_ensure_object(excerpt, above),
                 arena_copy(arena, step.name.data, step.name.length), value);
}
