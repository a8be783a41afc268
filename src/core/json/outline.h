/* Where the outer members of an object lie in its text. Finding that takes a fraction of the time
 * of parsing it, and checks as much. */
#pragma once

#include "json/json.h"

/* A member of the object, or of an object that is its member. All three are runs of the text, the
 * keys without their quotes. */
typedef struct json_place {
    bytes parent; /* its data is NULL for a member of the object itself */
    bytes key;
    bytes value;
} json_place;

/* Appends a json_place for each, in the order in which they end. It takes only a valid object as
 * json_write() lays it out, without white space and with its keys in order. Even then it may return
 * false, as for a key that is not ASCII. */
bool json_outline(buffer *places, bytes text);

/* The member with its key. */
static inline bytes json_place_text(const json_place *self) {
    const char *start = self->key.data - 1;
    return (bytes){start, (size_t)(self->value.data - start) + self->value.length};
}

/* `place` is a const json_place *. */
#define JSON_EACH_PLACE(place, places)                                                             \
    for (const json_place *place = (const void *)(places)->data;                                   \
         place && (const char *)place < (places)->data + (places)->length; place++)

/* Copies into the object `excerpt` as much of the outlined one as json_at() needs for `path`. */
void json_outline_excerpt(json *excerpt, const buffer *places, const char *path);
