/* A function that reads returns the end of what it has read. */
#include "schema/tokens.h"

#include "schema/go_values.h"
#include "json/compact.h"

enum {
    USUAL_TOKENS = 512
};

typedef struct tokenizer {
    buffer *tokens;
    const char *end;
} tokenizer;

static const char *pass_value(const char *at, const char *end) {
    json_quoted string;
    if (*at == '"')
        return json_read_quoted(&string, at, end);
    if (*at != '{' && *at != '[')
        return json_word_end(at, end);
    return at + json_container_length((bytes){at, (size_t)(end - at)});
}

/* Built where it stays: a copy would have to wait for the stores of its parts. */
JSON_INLINE void add_token(tokenizer *self, json_type type, uint8_t field, json_quoted content) {
    buffer *tokens = self->tokens;
    if (tokens->capacity - tokens->length <= sizeof(schema_token) &&
        !buffer_reserve(tokens, sizeof(schema_token)))
        return;
    schema_token *token = (schema_token *)(void *)(tokens->data + tokens->length);
    tokens->length += sizeof *token;
    *token = (schema_token){content.text, 1, (uint8_t)type, field, content.is_plain};
}

JSON_INLINE const char *read_string(tokenizer *self, uint8_t field, const char *at) {
    json_quoted string = {0};
    at = json_read_quoted(&string, at, self->end);
    add_token(self, JSON_STRING, field, string);
    return at;
}

static const char *read_container(tokenizer *self, const schema *type, uint8_t field,
                                  const char *at);

JSON_INLINE const char *read_value(tokenizer *self, const schema *type, uint8_t field,
                                   const char *at) {
    if (*at == '{' || *at == '[')
        return read_container(self, type, field, at);
    if (*at == '"')
        return read_string(self, field, at);
    const char *end = json_word_end(at, self->end);
    json_type found = *at == 'n' ? JSON_NULL : *at == 't' || *at == 'f' ? JSON_BOOLEAN : JSON_REAL;
    add_token(self, found, field, (json_quoted){{at, (size_t)(end - at)}});
    return end;
}

/* The three below start after the opening bracket. */

static const char *read_items(tokenizer *self, const schema *type, const char *at) {
    while (*at != ']') {
        at = read_value(self, type->element, 0, at);
        at += *at == ',';
    }
    return at + 1;
}

static const char *read_entries(tokenizer *self, const schema *type, const char *at) {
    while (*at != '}') {
        at = read_string(self, 0, at) + strlen(":");
        at = read_value(self, type->element, 0, at);
        at += *at == ',';
    }
    return at + 1;
}

/* The first field from `field` on whose name is the key at `at`, or else `last`. A tag has a name's
 * start and length, so the key need not be read first. */
static inline const schema_field *find_field(const tokenizer *self, const schema_field *field,
                                             const schema_field *last, const char *at) {
    size_t room = (size_t)(self->end - at);
    for (; field < last; field++) {
        if ((char)(field->tag >> 56) != *at)
            continue;
        bytes key = {at, field->tag & JSON_LONG_KEY};
        if (key.length < room && at[key.length] == '"' && json_tag_of(key) == field->tag &&
            json_key_matches(field->name, key))
            break;
    }
    return field;
}

/* Members and fields are both sorted, so each search goes on from the last. */
static const char *read_fields(tokenizer *self, const schema *type, const char *at) {
    const schema_field *next = type->fields;
    const schema_field *last = next + type->field_count;
    while (*at != '}') {
        const schema_field *field = find_field(self, next, last, at + 1);
        if (field < last) {
            at += (field->tag & JSON_LONG_KEY) + strlen("\"\":");
            at = read_value(self, field->schema, (uint8_t)(field - type->fields), at);
            next = field + 1;
        } else {
            at = pass_value(pass_value(at, self->end) + strlen(":"), self->end);
        }
        at += *at == ',';
    }
    return at + 1;
}

static const char *read_container(tokenizer *self, const schema *type, uint8_t field,
                                  const char *at) {
    json_type found = *at == '{' ? JSON_OBJECT : JSON_ARRAY;
    const schema_field *choice =
        type->alternatives ? schema_choose_alternative(type, &(json){.type = found}) : NULL;
    if (choice)
        type = choice->schema;

    buffer *tokens = self->tokens;
    size_t place = tokens->length;
    add_token(self, found, field, (json_quoted){{at}});
    const char *end = NULL;
    if (found == JSON_OBJECT && type->type == SCHEMA_STRUCT)
        end = read_fields(self, type, at + 1);
    else if (found == JSON_OBJECT && type->type == SCHEMA_MAP)
        end = read_entries(self, type, at + 1);
    else if (found == JSON_ARRAY && type->type == SCHEMA_LIST)
        end = read_items(self, type, at + 1);
    else
        end = pass_value(at, self->end);

    if (!tokens->failed) {
        schema_token *token = (schema_token *)(void *)(tokens->data + place);
        token->text.length = (size_t)(end - at);
        token->count = (uint32_t)((tokens->length - place) / sizeof *token);
    }
    return end;
}

void schema_tokenize(buffer *tokens, const schema *type, bytes text) {
    buffer_reserve(tokens, USUAL_TOKENS * sizeof(schema_token));
    read_value(&(tokenizer){tokens, text.data + text.length}, type, 0, text.data);
}
