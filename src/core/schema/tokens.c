/* Walks a text and its schema side by side. The text is valid, so nothing is checked, and a
 * function that reads returns the end of what it has read. */
#include "schema/tokens.h"

#include "schema/go_values.h"
#include "json/compact.h"

#include <limits.h>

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
ALWAYS_INLINE void add_token(tokenizer *self, json_type type, uint8_t field, json_quoted content) {
    buffer *tokens = self->tokens;
    if (tokens->capacity - tokens->length <= sizeof(schema_token) &&
        !buffer_reserve(tokens, sizeof(schema_token)))
        return;
    schema_token *token = (schema_token *)(void *)(tokens->data + tokens->length);
    tokens->length += sizeof *token;
    *token = (schema_token){content.text, 1, (uint8_t)type, field, content.is_plain};
}

ALWAYS_INLINE const char *read_string(tokenizer *self, uint8_t field, const char *at) {
    json_quoted string = {0};
    at = json_read_quoted(&string, at, self->end);
    add_token(self, JSON_STRING, field, string);
    return at;
}

static const char *read_container(tokenizer *self, const schema *type, uint8_t field,
                                  const char *at);

ALWAYS_INLINE const char *read_value(tokenizer *self, const schema *type, uint8_t field,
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

/* Whether the key at `at` is the field's name. A tag has a name's start and its length, so the key
 * need not be read first. */
ALWAYS_INLINE bool is_named(const tokenizer *self, const schema_field *field, const char *at) {
    bytes key = {at, field->tag & JSON_TAG_LENGTH_BITS};
    return (char)(field->tag >> JSON_TAGGED_BYTES * CHAR_BIT) == *at &&
           key.length < (size_t)(self->end - at) && at[key.length] == '"' &&
           json_tag_of(key) == field->tag && json_key_matches(field->name, key);
}

/* Members and fields are both sorted, so each search goes on from the last. */
static const char *read_fields(tokenizer *self, const schema *type, const char *at) {
    const schema_field *fields = type->fields;
    size_t count = type->field_count;
    for (size_t next = 0; *at != '}'; at += *at == ',') {
        size_t index = next;
        while (index < count && !is_named(self, &fields[index], at + 1))
            index++;
        if (index < count) {
            at += (fields[index].tag & JSON_TAG_LENGTH_BITS) + strlen("\"\":");
            at = read_value(self, fields[index].schema, (uint8_t)index, at);
            next = index + 1;
        } else {
            at = pass_value(pass_value(at, self->end) + strlen(":"), self->end);
        }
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
