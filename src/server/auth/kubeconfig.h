/* The text of a kubeconfig with one cluster and one user. */
#pragma once

#include "arena.h"

/* The bytes are PEM. */
typedef struct kubeconfig_parts {
    const char *server_url;
    bytes authority;
    const char *token; /* in base64's alphabet; or NULL, and then the two below */
    bytes certificate;
    bytes key;
} kubeconfig_parts;

const char *kubeconfig_compose(arena *arena, const kubeconfig_parts *parts);
