/* A short cut from JSON to an object, without a tree, for text as servers write it. It judges
 * nothing: at white space, a repeated key, a fault or a lack of memory it gives up, and leaves the
 * text to the parser.
 *
 * A function that reads returns the end of what it has read, or NULL to give up. */
#include "object/object.h"
#include "object/packer.h"

#include "json/compact.h"

enum {
    SHORT_STRING = 32,
    /* Go writes maps in order, and no struct has more fields. It bounds the cost of sorting. */
    FARTHEST_MOVE = 64,
};

typedef struct text_packer {
    packer packer;
    const char *end;
    const object_kind *assumed;
    arena scratch;
} text_packer;

static const json *parse_token(text_packer *self, const char *start, const char *end) {
    json *value = NULL;
    lw_error_free(json_parse(&value, &self->scratch, (bytes){start, (size_t)(end - start)}));
    return value;
}

/* False unless all its characters are simple. */
static bool unescape(buffer *out, bytes text) {
    char *to = buffer_reserve(out, text.length + 1);
    if (!to)
        return false;
    for (const char *at = text.data, *end = at + text.length; at < end;) {
        *to = json_read_simple_character(&at);
        if (*to++ == '\0')
            return false;
    }
    *to++ = '\0';
    out->length = (size_t)(to - out->data);
    return true;
}

static bool decode_string(text_packer *self, bytes text) {
    buffer *out = &self->packer.out;
    if (unescape(out, text))
        return true;
    const json *value = parse_token(self, text.data - 1, text.data + text.length + 1);
    if (value)
        buffer_append(out, value->text, (size_t)value->length + 1);
    return value && !out->failed;
}

/* Appends its content and a NUL. */
static inline bool write_string(text_packer *self, json_quoted string) {
    buffer *out = &self->packer.out;
    bytes text = string.text;
    if (!string.is_plain)
        return decode_string(self, text);
    if (!packer_reserve(out, text.length + SHORT_STRING))
        return false;
    char *to = out->data + out->length;
    out->length += text.length + 1;
    if (text.length <= SHORT_STRING && self->end - text.data >= SHORT_STRING)
        memcpy(to, text.data, SHORT_STRING); /* a fixed size needs no call */
    else
        memcpy(to, text.data, text.length);
    to[text.length] = '\0';
    return true;
}

static inline const char *pack_string(text_packer *self, size_t start, const char *at) {
    json_quoted string;
    at = json_read_quoted(&string, at, self->end);
    uint8_t *payload = at ? packer_begin(&self->packer, start, LW_TYPE_STRING, 0) : NULL;
    if (!payload)
        return NULL;
    packer_end(&self->packer, payload);
    return write_string(self, string) ? at : NULL;
}

static const char *pack_word(text_packer *self, size_t start, const char *at) {
    json simple;
    const char *end = json_word_end(at, self->end);
    const json *value = json_read_simple_word(&simple, (bytes){at, (size_t)(end - at)})
                            ? &simple
                            : parse_token(self, at, end);
    return value && packer_add_scalar(&self->packer, start, value) ? end : NULL;
}

/* Keys differ early, and the wide loads of strcmp() would wait for the stores that wrote them. */
static inline int compare_keys(const char *a, const char *b) {
    for (; *a && *a == *b; a++)
        b++;
    return (unsigned char)*a - (unsigned char)*b;
}

/* Moves the last of `count` members to its place among the others. False if its key is there. */
static inline bool sort_in(const packer *self, size_t count) {
    size_t *starts = packer_latest(self, count);
    size_t added = starts[count - 1];
    for (size_t place = count - 1; place > 0; place--) {
        int order = compare_keys(self->out.data + starts[place - 1], self->out.data + added);
        if (order < 0)
            break;
        if (order == 0 || count - place > FARTHEST_MOVE)
            return false;
        starts[place] = starts[place - 1];
        starts[place - 1] = added;
    }
    return true;
}

static const char *pack_container(text_packer *self, const json_quoted *key, const char *at,
                                  int depth);

/* `key` is NULL for an item of an array. */
static inline const char *pack_value(text_packer *self, const json_quoted *key, const char *at,
                                     int depth) {
    if (at == self->end)
        return NULL;
    if (*at == '{' || *at == '[')
        return depth < JSON_MAX_DEPTH ? pack_container(self, key, at, depth + 1) : NULL;
    size_t start = self->packer.out.length;
    if (key && !write_string(self, *key))
        return NULL;
    return *at == '"' ? pack_string(self, start, at) : pack_word(self, start, at);
}

static bool add_text_member(packer *self, size_t *count, const char *key, const char *text) {
    size_t start = self->out.length;
    buffer_append(&self->out, key, strlen(key) + 1);
    const json value = {.type = JSON_STRING, .length = (uint32_t)strlen(text), .text = text};
    return packer_add_scalar(self, start, &value) && sort_in(self, ++*count);
}

static bool assume_kind(packer *self, size_t *count, const object_kind *assumed) {
    for (size_t i = 0; i < *count; i++) {
        if (text_equal(self->out.data + packer_latest(self, *count)[i], "kind"))
            return true;
    }
    return add_text_member(self, count, "apiVersion", assumed->api_version) &&
           add_text_member(self, count, "kind", assumed->kind);
}

static const char *pack_container(text_packer *self, const json_quoted *key, const char *at,
                                  int depth) {
    const char *end = self->end;
    bool is_map = *at++ == '{';
    size_t count = 0;
    while (!json_skip(&at, end, is_map ? '}' : ']')) {
        json_quoted name;
        if (count++ > 0 && !json_skip(&at, end, ','))
            return NULL;
        if (is_map && !(at = json_read_key(&name, at, end)))
            return NULL;
        at = pack_value(self, is_map ? &name : NULL, at, depth);
        if (!at || (is_map && !sort_in(&self->packer, count)))
            return NULL;
    }
    if (depth == 1 && self->assumed && !assume_kind(&self->packer, &count, self->assumed))
        return NULL;

    size_t start = self->packer.out.length;
    if (key && !write_string(self, *key))
        return NULL;
    lw_type type = is_map ? LW_TYPE_MAP : LW_TYPE_ARRAY;
    return packer_add_container(&self->packer, start, type, count) ? at : NULL;
}

size_t object_from_compact_json(lw_object **out, bytes text, const object_kind *assumed) {
    *out = NULL;
    if (text.length == 0 || *text.data != '{')
        return 0;
    text_packer self = {.end = text.data + text.length, .assumed = assumed};
    const char *end = packer_open(&self.packer) ? pack_container(&self, NULL, text.data, 1) : NULL;
    *out = packer_close(&self.packer, end != NULL);
    arena_free(&self.scratch);
    return *out ? (size_t)(end - text.data) : 0;
}
