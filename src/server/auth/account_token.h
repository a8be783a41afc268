/* What a service account's token claims, and when that is to be believed. The claims are
 * Kubernetes' own, since other programs read them. */
#pragma once

#include "auth/user.h"

#define USUAL_TOKEN_ISSUER "https://kubernetes.default.svc.cluster.local"

typedef struct token_order {
    const json *account; /* these four are objects, of which only the metadata counts */
    const json *pod;     /* the token lasts as long as this, */
    const json *secret;  /* or this, */
    const json *node; /* or this, which beside a pod only says where that runs; each may be NULL */
    const char *issuer;
    json *audiences;
    const char *id;
    int64_t issued; /* in Unix seconds */
    int64_t lifetime_seconds;
} token_order;

json *account_token_claims(arena *arena, const token_order *order);

/* Sets `out` to the object, or to NULL if there is none. `namespace` is "" for a node. */
typedef lw_error *object_finder(json **out, const char *plural, const char *namespace,
                                const char *name, void *context);

typedef struct token_check {
    int64_t now; /* in Unix seconds */
    object_finder *find;
    void *context;
    const char *issuer;
} token_check;

/* For claims whose signature is good; their audiences are the caller's to compare. A refusal is
 * LW_ERROR_UNAUTHORIZED, and says why. The user lives in the arena of the claims. */
lw_error *account_token_accept(user *out, const json *claims, const token_check *check);
