/* Who reads what: the part that a watch and a repeated list have in common. */
#pragma once

#include "schema/builtin.h"

/* No text is NULL, and "" means none. */
typedef struct client_interest {
    const char *user;
    const char *agent;
    const char *address;
    const api_resource *resource;
    const char *namespace;
    const char *name;
    const char *label_selector;
    const char *field_selector;
} client_interest;

/* Texts are cut short, so its size is bounded. */
json *client_interest_to_json(arena *arena, const client_interest *self);
