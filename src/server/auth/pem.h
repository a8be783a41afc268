/* Certificates and keys, to and from PEM. */
#pragma once

#include "buffer.h"

#include <openssl/x509.h>

typedef STACK_OF(X509) certificate_list;

/* Every certificate in the text. NULL if there is none, or one is damaged. */
certificate_list *pem_read_certificates(bytes pem);

/* The first private key in the text. NULL if there is none, or it is damaged or encrypted. */
EVP_PKEY *pem_read_key(bytes pem);

bool pem_write_certificate(buffer *out, const X509 *certificate);
bool pem_write_key(buffer *out, const EVP_PKEY *key);

/* In Unix seconds; 0 if it is malformed. */
int64_t certificate_time(const ASN1_TIME *time);
