/* Making X.509 certificates. */
#pragma once

#include "text.h"

#include <listwatch/error.h>
#include <openssl/x509v3.h>

typedef enum certificate_use {
    CERTIFICATE_AUTHORITY,
    CERTIFICATE_SERVER,
    CERTIFICATE_CLIENT,
} certificate_use;

typedef struct certificate_order {
    certificate_use use;
    const X509_NAME *subject;
    GENERAL_NAMES *hosts; /* for a server */
    EVP_PKEY *key;
    int64_t not_before; /* in Unix seconds */
    int64_t not_after;
    X509 *issuer; /* NULL: it signs itself */
    EVP_PKEY *issuer_key;
} certificate_order;

lw_error *certificate_issue(X509 **out, const certificate_order *order);

/* `organization` may be NULL. */
X509_NAME *certificate_subject(const char *name, const char *organization);

/* Adds a name or an address, unless it is there already. False if it is neither. */
bool certificate_hosts_add(GENERAL_NAMES *hosts, const char *host);

/* Whether the certificate is for exactly these hosts. */
bool certificate_has_hosts(const X509 *certificate, const GENERAL_NAMES *hosts);
