/* Where the values of a built-in type lie in its JSON text, so that they can be read in another
 * order than the text has. Nothing is copied or decoded. */
#pragma once

#include "schema/schema.h"

/* A value. Those within it follow it: a list's items, the members that are fields of a struct, or
 * each key and value of a map. Raw JSON, and a value of the wrong type, have none within. */
typedef struct schema_token {
    bytes text;     /* a string's without its quotes */
    uint32_t count; /* of tokens: this one and all within it */
    uint8_t type;   /* a json_type; any number is a JSON_REAL */
    uint8_t field;  /* in a struct, its index among the fields */
    bool is_plain;  /* a string that needs no decoding */
} schema_token;

/* Appends them to `tokens`. `text` must be valid and as json_write() lays it out: without white
 * space, and with its keys in order. */
void schema_tokenize(buffer *tokens, const schema *type, bytes text);

/* `inner` is a const schema_token *. `outer` may be NULL. */
#define SCHEMA_EACH_TOKEN(inner, outer)                                                            \
    if (outer)                                                                                     \
        for (const schema_token *inner = (outer) + 1, *inner##_end = (outer) + (outer)->count;     \
             inner < inner##_end; inner += inner->count)
