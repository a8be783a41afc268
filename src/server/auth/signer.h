/* Signs and verifies JSON Web Tokens, with ES256 and one key. It is thread-safe. */
#pragma once

#include "json/json.h"

#define SIGNER_ALGORITHM "ES256"

typedef struct signer signer;

/* The key is read from `key_path` when it is first needed, and made then if it has to be. With NULL
 * it is never kept. */
signer *signer_new(const char *key_path);
void signer_free(signer *self);

/* Whether the file holds a key that a signer can use. */
bool signer_can_use(const char *key_path);

lw_error *signer_sign(const char **token, signer *self, arena *arena, const json *claims);

/* The claims of a token that this key signed, or NULL. It does not judge them. */
json *signer_verify(signer *self, arena *arena, const char *token);

/* As a JSON Web Key. */
lw_error *signer_public_key(json **out, signer *self, arena *arena);
