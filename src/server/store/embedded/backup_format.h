/* A backup, in which every number is NUMBER_SIZE bytes:
 *
 *     BACKUP_MAGIC, version, revision
 *     for each key, in order: the header's length, revision, header, value
 *     0, SHA-256 of all that came before it */
#pragma once

#include <openssl/evp.h>
#include <openssl/sha.h>

#define BACKUP_MAGIC "listwatch backup\n"

enum {
    BACKUP_MAGIC_SIZE = sizeof BACKUP_MAGIC - 1,
    BACKUP_VERSION = 1,
    BACKUP_CHECKSUM_SIZE = SHA256_DIGEST_LENGTH,
};

/* For EVP_MD_CTX_free(). NULL if OpenSSL cannot provide it. */
static inline EVP_MD_CTX *backup_checksum_new(void) {
    EVP_MD_CTX *checksum = EVP_MD_CTX_new();
    if (checksum && EVP_DigestInit_ex(checksum, EVP_sha256(), NULL))
        return checksum;
    EVP_MD_CTX_free(checksum);
    return NULL;
}
