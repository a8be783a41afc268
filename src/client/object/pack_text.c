/* A short cut from JSON to an object, without a tree, for text as servers write it. It judges
 * nothing: at white space, a repeated key, a fault or a lack of memory it gives up, and leaves the
 * text to the parser.
 *
 * The text is cut to end with a closing brace, so that something follows every other character. A
 * function that reads returns the end of what it has read, or NULL to give up. */
#include "object/pack_text.h"

#include "json/compact.h"

enum {
    BLOCK = sizeof(json_characters),
    TWO_BLOCKS = 2 * BLOCK,
    ESCAPE_MARKS = 3, /* the bits of a backslash and the character after it */
    /* Go writes maps in order, and no struct has more fields. It bounds the cost of sorting. */
    FARTHEST_MOVE = 64,
};

static const json *parse_token(text_packer *self, const char *start, const char *end) {
    json *value = NULL;
    lw_error_free(json_parse(&value, &self->scratch, (bytes){start, (size_t)(end - start)}));
    return value;
}

/* Returns a bit for each character that is not plain. */
ALWAYS_INLINE unsigned copy_block(uint8_t *to, const char *at) {
    return json_mark_bits((json_characters)json_copy_block((char *)to, at));
}

/* Appends its content and a NUL, if all its characters are simple. */
static bool write_simple_string(packer *out, bytes text) {
    if (!packer_reserve(out, text.length + 1))
        return false;
    uint8_t *to = out->at;
    for (const char *at = text.data, *end = at + text.length; at < end;) {
        *to = (uint8_t)json_read_simple_character(&at);
        if (*to++ == '\0')
            return false;
    }
    *to = '\0';
    out->at = to + 1;
    return true;
}

/* It begins again, at `start` in the block. */
static const char *write_string_slowly(text_packer *self, size_t start, const char *quote) {
    self->packer.at = self->packer.block + start;
    json_quoted string;
    const char *end = json_read_quoted(&string, quote, self->end);
    if (!end || write_simple_string(&self->packer, string.text))
        return end;
    const json *value = parse_token(self, quote, end);
    if (!value || !packer_reserve(&self->packer, (size_t)value->length + 1))
        return NULL;
    self->packer.at = mempcpy(self->packer.at, value->text, (size_t)value->length + 1);
    return end;
}

/* Appends its content and a NUL, a block at a time. At each escape the rest of the block is copied
 * again, one place earlier. */
static const char *write_string(text_packer *self, const char *quote) {
    packer *out = &self->packer;
    size_t start = packer_offset(out);
    for (const char *at = quote + 1;
         self->end - at > TWO_BLOCKS && packer_reserve(out, TWO_BLOCKS);) {
        uint8_t *to = out->at;
        size_t length = BLOCK;
        for (unsigned marks = copy_block(to, at); marks; to--) {
            size_t place = (unsigned)__builtin_ctz(marks);
            const char *rest = at + place;
            if (*rest == '"') {
                to[place] = '\0';
                out->at = to + place + 1;
                return rest + 1;
            }
            to[place] = (uint8_t)json_read_simple_character(&rest);
            if (to[place] == '\0')
                return write_string_slowly(self, start, quote);
            memcpy(to + place + 1, rest, BLOCK);
            marks &= ~((unsigned)ESCAPE_MARKS << place);
            length += place == BLOCK - 1; /* the escape ends in the next block */
        }
        at += length;
        out->at = to + length;
    }
    return write_string_slowly(self, start, quote);
}

ALWAYS_INLINE const char *pack_string(text_packer *self, packed_key key, const char *quote) {
    uint8_t *payload = packer_begin(&self->packer, key, LW_TYPE_STRING, BLOCK);
    if (!payload)
        return NULL;
    const char *at = quote + 1;
    if (LIKELY(self->end - at > BLOCK)) {
        size_t length = (unsigned)__builtin_ctz(copy_block(payload, at) | 1U << BLOCK);
        if (LIKELY(at[length] == '"')) {
            payload[length] = '\0';
            self->packer.at = payload + length + 1;
            return at + length + 1;
        }
    }
    self->packer.at = payload;
    return write_string(self, quote);
}

static const char *pack_word(text_packer *self, packed_key key, const char *at) {
    json simple;
    const char *end = json_word_end(at, self->end);
    const json *value = json_read_simple_word(&simple, (bytes){at, (size_t)(end - at)})
                            ? &simple
                            : parse_token(self, at, end);
    return value && packer_add_scalar(&self->packer, key, value) ? end : NULL;
}

/* Most words are modest natural numbers. */
ALWAYS_INLINE const char *pack_number(text_packer *self, packed_key key, const char *start) {
    const char *at = start;
    uint64_t value = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        value = value * 10 + (uint64_t)(*at - '0');
    bool is_modest =
        at > start && at - start <= JSON_SAFE_DIGITS && (*start != '0' || at == start + 1);
    if (!is_modest || (*at != ',' && *at != '}'))
        return pack_word(self, key, start);
    uint8_t *payload = packer_begin(&self->packer, key, LW_TYPE_INTEGER, 0);
    if (!payload)
        return NULL;
    self->packer.at = varint_write(payload, zigzag_encode((int64_t)value));
    return at;
}

/* Half the values in managedFields are these. */
ALWAYS_INLINE const char *pack_empty_map(text_packer *self, packed_key key, const char *at) {
    uint8_t *payload = packer_begin(&self->packer, key, LW_TYPE_MAP, 0);
    if (!payload)
        return NULL;
    self->packer.at = varint_write(payload, 0);
    return at + strlen("{}");
}

static const char *pack_map(text_packer *self, packed_key key, const char *at, int depth);
static const char *pack_array(text_packer *self, packed_key key, const char *at, int depth);

/* Something follows what it reads. */
ALWAYS_INLINE const char *pack_value(text_packer *self, packed_key key, const char *at, int depth) {
    if (*at == '"')
        return pack_string(self, key, at);
    if (*at != '{')
        return *at == '[' ? pack_array(self, key, at, depth + 1) : pack_number(self, key, at);
    at = at[1] == '}' ? pack_empty_map(self, key, at) : pack_map(self, key, at, depth + 1);
    return at == self->end ? NULL : at;
}

static const char *pack_array(text_packer *self, packed_key key, const char *at, int depth) {
    if (depth == JSON_MAX_DEPTH)
        return NULL;
    size_t count = 0;
    if (at[1] == ']') {
        at++;
    } else {
        do {
            at = pack_value(self, WITHOUT_KEY, at + 1, depth);
            count++;
        } while (at && *at == ',');
    }
    bool is_whole = at && *at == ']';
    return is_whole && packer_add_container(&self->packer, key, LW_TYPE_ARRAY, count) ? at + 1
                                                                                      : NULL;
}

static const char *key_of_member(const packer *self, size_t start) {
    const uint8_t *at = self->block + start;
    return key_read(&at);
}

/* Moves the latest of `count` members to its place among the others. False if its key is there. */
static bool sort_in(const packer *self, size_t count) {
    size_t *starts = self->starts;
    size_t added = starts[0];
    const char *key = key_of_member(self, added);
    for (size_t place = 1; place < count; place++) {
        int order = strcmp(key_of_member(self, starts[place]), key);
        if (order < 0)
            break;
        if (order == 0 || place > FARTHEST_MOVE)
            return false;
        starts[place - 1] = starts[place];
        starts[place] = added;
    }
    return true;
}

/* A key's first bytes as a number. Keys with different ranks are in the order of those. */
ALWAYS_INLINE uint64_t rank_of(bytes key) {
    return be64toh(key_word(key, 0));
}

/* How many characters at the start of a block come after the quote in ASCII. */
ALWAYS_INLINE size_t count_above_quote(const char *at) {
    json_characters block;
    memcpy(&block, at, BLOCK);
    return (size_t)__builtin_ctzll(~(uint64_t)json_mark_bits(block > '"'));
}

/* The length of a key, unless that has a space, an escaped quote or the like, or is long. */
ALWAYS_INLINE size_t guess_key_length(const char *at) {
    size_t length = count_above_quote(at);
    return LIKELY(length < BLOCK) ? length : BLOCK - 1 + count_above_quote(at + BLOCK - 1);
}

/* For a key without a number. */
ALWAYS_INLINE const char *write_key(packed_key *out, uint64_t *rank, text_packer *self,
                                    const char *quote) {
    packer *packer = &self->packer;
    size_t start = packer_offset(packer);
    *out = packer_key_here(packer);
    const char *at = write_string(self, quote);
    if (!at || *at != ':' || !packer_reserve(packer, sizeof *rank))
        return NULL;
    size_t size = packer_offset(packer) - start;
    *rank = rank_of(
        (bytes){(const char *)packer->block + start, size < sizeof *rank ? size : sizeof *rank});
    return at + 1;
}

/* Reads a key and its colon. */
ALWAYS_INLINE const char *pack_key(packed_key *out, uint64_t *rank, text_packer *self,
                                   const char *quote) {
    const char *at = quote + 1;
    if (*quote != '"')
        return NULL;
    if (LIKELY(self->end - at > KEY_SIZE)) {
        bytes key = {at, guess_key_length(at)};
        if (LIKELY(memcmp(at + key.length, "\":", 2) == 0)) {
            *rank = rank_of(key);
            *out = key_number(key);
            if (LIKELY(*out != NO_KEY_NUMBER))
                return at + key.length + 2;
        }
    }
    return write_key(out, rank, self, quote);
}

static bool add_text_member(packer *self, size_t *count, const char *name, const char *text) {
    const json value = {.type = JSON_STRING, .length = (uint32_t)strlen(text), .text = text};
    packed_key key = WITHOUT_KEY;
    return packer_add_key(&key, self, bytes_of(name)) && packer_add_scalar(self, key, &value) &&
           sort_in(self, ++*count);
}

bool text_packer_add_kind(text_packer *self, size_t *count, const object_kind *kind) {
    return add_text_member(&self->packer, count, "apiVersion", kind->api_version) &&
           add_text_member(&self->packer, count, "kind", kind->kind);
}

/* Returns the new count of members, or 0 to give up. */
static size_t assume_kind(text_packer *self, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (text_equal(key_of_member(&self->packer, self->packer.starts[i]), "kind"))
            return count;
    }
    return text_packer_add_kind(self, &count, self->assumed) ? count : 0;
}

/* It is not empty. */
static const char *pack_map(text_packer *self, packed_key key, const char *at, int depth) {
    if (depth == JSON_MAX_DEPTH)
        return NULL;
    size_t count = 0;
    uint64_t highest = 0;
    do {
        packed_key name = WITHOUT_KEY;
        uint64_t rank = 0;
        at = pack_key(&name, &rank, self, at + 1);
        if (!at || !(at = pack_value(self, name, at, depth)))
            return NULL;
        count++;
        if (LIKELY(rank > highest))
            highest = rank;
        else if (!sort_in(&self->packer, count))
            return NULL;
    } while (*at == ',');

    if (depth == 1 && self->assumed)
        count = assume_kind(self, count);
    bool is_whole = count > 0 && *at == '}';
    return is_whole && packer_add_container(&self->packer, key, LW_TYPE_MAP, count) ? at + 1 : NULL;
}

void text_packer_open(text_packer *self) {
    self->assumed = NULL;
    self->scratch = (arena){0};
    packer_open(&self->packer);
}

lw_object *text_packer_close(text_packer *self, bool is_whole) {
    arena_free(&self->scratch);
    return packer_close(&self->packer, is_whole);
}

bool text_packer_add_map(text_packer *self, packed_key key, bytes text, int depth) {
    if (text.length < strlen("{}") || *text.data != '{' || text.data[text.length - 1] != '}')
        return false;
    self->end = text.data + text.length;
    return self->end == (text.data[1] == '}' ? pack_empty_map(self, key, text.data)
                                             : pack_map(self, key, text.data, depth + 1));
}

size_t object_from_compact_json(lw_object **out, bytes text, const object_kind *assumed) {
    *out = NULL;
    const char *last =
        text.length > 0 && *text.data == '{' ? memrchr(text.data, '}', text.length) : NULL;
    if (!last)
        return 0;
    text_packer self;
    text_packer_open(&self);
    self.end = last + 1;
    self.assumed = assumed;
    const char *end = pack_map(&self, WITHOUT_KEY, text.data, 1);
    *out = text_packer_close(&self, end != NULL);
    return *out ? (size_t)(end - text.data) : 0;
}
