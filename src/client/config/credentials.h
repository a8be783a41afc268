/* The token, certificate and authority as they are now. Files are read again from time to time and
 * a plugin is run again when its answer expires, on the thread of the request that needs them. */
#pragma once

#include "config/config.h"

#include <openssl/types.h>

typedef struct credentials credentials;

/* Is given each new set of TLS settings, borrowed, before any request that needs it goes on. */
typedef void tls_listener(SSL_CTX *settings, void *argument);

/* Reads the files, but runs no plugin yet. `config` is borrowed. */
lw_error *credentials_new(credentials **out, const config *config, tls_listener *listener,
                          void *argument);
void credentials_free(credentials *self);

typedef struct credentials_stamp {
    uint64_t reading; /* counts how often they were fetched */
    uint64_t change;  /* counts how often that changed them */
} credentials_stamp;

/* `*authorization` is the header's value, in `arena`, or NULL. */
lw_error *credentials_get(const char **authorization, credentials_stamp *stamp, arena *arena,
                          lw_context *ctx, credentials *self);

/* Has the next credentials_get() fetch them again, unless that has happened since `stamp`. Only the
 * server's refusal is reason enough to run a plugin. */
void credentials_doubt(credentials *self, credentials_stamp stamp, bool was_refused);
