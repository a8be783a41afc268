/* What PUT and PATCH share. */
#pragma once

#include "registry/operation.h"

typedef struct update {
    /* Makes the new object, conformed and with its managedFields, from the one that the client
     * would read. That is NULL if there is none, and must not be edited. */
    lw_error *(*edit)(json **out, operation *op, const json *current, void *context);
    void *context;
    bool may_create;
    const char *required_uid; /* or NULL */
} update;

/* Suspends. */
lw_error *registry_update(outcome *out, operation *op, const update *how);
