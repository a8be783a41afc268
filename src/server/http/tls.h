/* The server's side of TLS: its own identity, and who a client's certificate says it is. */
#pragma once

#include "http/http_server.h"

#include <openssl/sha.h>
#include <openssl/types.h>

#define CERTIFICATE_ID_PREFIX "X509SHA256="

lw_error *tls_context_new(SSL_CTX **out, const tls_identity *identity);

/* Whether the handshake chose HTTP/2. */
bool tls_chose_http2(const SSL *tls);

/* The verdict on a connection's client certificate. Zeroed, none has been reached. */
typedef struct tls_peer {
    int64_t verdict_expires; /* in Unix seconds */
    bool is_bad;
    char id[sizeof CERTIFICATE_ID_PREFIX + (size_t)2 * SHA256_DIGEST_LENGTH];
    char *name;
    char **organizations; /* ends with NULL; NULL until the certificate has been found good */
} tls_peer;

/* Fills in the request's certificate fields, which then point into `self`. */
void tls_peer_identify(tls_peer *self, const SSL *tls, int64_t now_unix_us, http_request *request);

void tls_peer_free(tls_peer *self);
