/* Defaults as a table that has the shape of the object. It ends with {0}. */
#pragma once

#include "json/json.h"

typedef struct default_rule {
    const char *key;
    json value; /* for a member that is absent or null; JSON_NULL if there is none */

    /* Both are for the member if it is there by then, or for each item if it is a list. */
    const struct default_rule *inside;
    void (*adjust)(json *value);
} default_rule;

/* clang-format off */
#define OR_TEXT(literal) .value = {JSON_STRING, sizeof(literal) - 1, .text = (literal)}
#define OR_INTEGER(number) .value = {JSON_INTEGER, .integer = (number)}
#define OR_BOOLEAN(truth) .value = {JSON_BOOLEAN, .boolean = (truth)}
#define OR_OBJECT .value = {JSON_OBJECT}
#define INSIDE(...) .inside = (const default_rule[]){__VA_ARGS__, {0}}
/* clang-format on */

/* `object` may be NULL. */
void apply_default_table(json *object, const default_rule *table);
