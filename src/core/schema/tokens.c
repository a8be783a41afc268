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
    size_t depth = 0;
    do {
        depth += *at == '{' || *at == '[';
        depth -= *at == '}' || *at == ']';
        at = *at == '"' ? json_read_quoted(&string, at, end) : at + 1;
    } while (depth > 0);
    return at;
}

static inline void add_token(tokenizer *self, schema_token token) {
    buffer_append(self->tokens, &token, sizeof token);
}

static inline const char *read_string(tokenizer *self, uint8_t field, const char *at) {
    json_quoted string = {0};
    at = json_read_quoted(&string, at, self->end);
    add_token(self, (schema_token){string.text, 1, JSON_STRING, field, string.is_plain});
    return at;
}

static const char *read_container(tokenizer *self, const schema *type, uint8_t field,
                                  const char *at);

static inline const char *read_value(tokenizer *self, const schema *type, uint8_t field,
                                     const char *at) {
    if (*at == '{' || *at == '[')
        return read_container(self, type, field, at);
    if (*at == '"')
        return read_string(self, field, at);
    const char *end = json_word_end(at, self->end);
    json_type found = *at == 'n' ? JSON_NULL : *at == 't' || *at == 'f' ? JSON_BOOLEAN : JSON_REAL;
    add_token(self, (schema_token){{at, (size_t)(end - at)}, 1, (uint8_t)found, field});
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

static inline bool is_named(const schema_field *field, bytes key) {
    return *field->name == *key.data && strncmp(field->name, key.data, key.length) == 0 &&
           field->name[key.length] == '\0';
}

/* Members and fields are both sorted, so each search goes on from the last. */
static const char *read_fields(tokenizer *self, const schema *type, const char *at) {
    size_t next = 0;
    while (*at != '}') {
        json_quoted key = {{at}};
        at = json_read_key(&key, at, self->end);
        size_t index = next;
        while (index < type->field_count && !is_named(&type->fields[index], key.text))
            index++;
        if (index < type->field_count) {
            at = read_value(self, type->fields[index].schema, (uint8_t)index, at);
            next = index + 1;
        } else {
            at = pass_value(at, self->end);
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
    add_token(self, (schema_token){0});
    const char *end = NULL;
    if (found == JSON_OBJECT && type->type == SCHEMA_STRUCT)
        end = read_fields(self, type, at + 1);
    else if (found == JSON_OBJECT && type->type == SCHEMA_MAP)
        end = read_entries(self, type, at + 1);
    else if (found == JSON_ARRAY && type->type == SCHEMA_LIST)
        end = read_items(self, type, at + 1);
    else
        end = pass_value(at, self->end);

    uint32_t count = (uint32_t)((tokens->length - place) / sizeof(schema_token));
    const schema_token token = {{at, (size_t)(end - at)}, count, (uint8_t)found, field};
    if (!tokens->failed)
        memcpy(tokens->data + place, &token, sizeof token);
    return end;
}

void schema_tokenize(buffer *tokens, const schema *type, bytes text) {
    buffer_reserve(tokens, USUAL_TOKENS * sizeof(schema_token));
    read_value(&(tokenizer){tokens, text.data + text.length}, type, 0, text.data);
}
