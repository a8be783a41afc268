/* The client's side of TLS. */
#pragma once

#include "config/config.h"

#include <openssl/types.h>

/* All three are PEM. With no authority it trusts the system's; with no certificate it shows none.
 */
lw_error *tls_settings_new(SSL_CTX **out, const config *config, bytes authority, bytes certificate,
                           bytes key);

/* For one connection, which will check the server's name. NULL if memory ran out. */
SSL *tls_session_new(SSL_CTX *settings, const char *server_name);
