/* A token never chooses how it is checked: its header must be, byte for byte, the one that we
 * write. That leaves no room for "none", for another algorithm, or for a key of its own.
 *
 * signer.lock guards the making of the key, which never changes afterwards, and `verified`. */
#include "auth/signer.h"

#include "alloc.h"
#include "auth/pem.h"
#include "base64.h"
#include "file.h"
#include "log.h"
#include "net/channel.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <sys/stat.h>

enum {
    NUMBER_SIZE = 32, /* of a coordinate on P-256, and of each half of a signature */
    SIGNATURE_SIZE = 2 * NUMBER_SIZE,
    LARGEST_DER_SIGNATURE = SIGNATURE_SIZE + 8,
    LARGEST_KEY_FILE = 64 * 1024,
    REMEMBERED_TOKENS = 8192,
};

typedef struct digest {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
} digest;

struct signer {
    char *key_path;
    pthread_mutex_t lock;
    EVP_PKEY *key;
    arena arena; /* for the next two */
    json *public_key;
    const char *header; /* encoded, and with the dot after it */
    digest *verified;   /* of good tokens; each has one slot, and takes it from the one before */
};

signer *signer_new(const char *key_path) {
    signer *self = ALLOC(signer);
    self->key_path = alloc_string(key_path);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void signer_free(signer *self) {
    if (!self)
        return;
    EVP_PKEY_free(self->key);
    arena_free(&self->arena);
    alloc_free(self->verified);
    alloc_free(self->key_path);
    pthread_mutex_destroy(&self->lock);
    alloc_free(self);
}

static digest digest_of(bytes data) {
    digest result;
    SHA256((const unsigned char *)data.data, data.length, result.bytes);
    return result;
}

static const char *encode(arena *arena, const void *data, size_t length) {
    buffer text = {0};
    base64_encode(&text, (bytes){data, length}, BASE64_URL);
    const char *result = arena_string(arena, buffer_text(&text));
    buffer_free(&text);
    return result;
}

static const char *encode_json(arena *arena, const json *value) {
    const char *text = json_to_text(arena, value);
    return encode(arena, text, strlen(text));
}

/* The key. */

static const char *coordinate(arena *arena, const EVP_PKEY *key, const char *name) {
    BIGNUM *number = NULL;
    unsigned char padded[NUMBER_SIZE];
    bool is_read = EVP_PKEY_get_bn_param(key, name, &number) &&
                   BN_bn2binpad(number, padded, NUMBER_SIZE) == NUMBER_SIZE;
    BN_free(number);
    return is_read ? encode(arena, padded, NUMBER_SIZE) : NULL;
}

/* Takes `key`. Its id is its thumbprint, by RFC 7638. */
static void adopt_key(signer *self, EVP_PKEY *key) {
    arena *arena = &self->arena;
    self->key = key;
    self->public_key = json_build(arena, "{crv: 'P-256', kty: 'EC', x: %s, y: %s}",
                                  coordinate(arena, key, OSSL_PKEY_PARAM_EC_PUB_X),
                                  coordinate(arena, key, OSSL_PKEY_PARAM_EC_PUB_Y));
    digest thumbprint = digest_of(bytes_of(json_to_text(arena, self->public_key)));
    const char *id = encode(arena, thumbprint.bytes, sizeof thumbprint.bytes);
    json_set_text(self->public_key, "alg", SIGNER_ALGORITHM);
    json_set_text(self->public_key, "kid", id);
    json_set_text(self->public_key, "use", "sig");

    const json *header = json_build(arena, "{alg: %s, kid: %s}", SIGNER_ALGORITHM, id);
    self->header = arena_printf(arena, "%s.", encode_json(arena, header));
    self->verified = alloc_zeroed(REMEMBERED_TOKENS, sizeof(digest));
}

static bool is_on_our_curve(const EVP_PKEY *key) {
    char curve[sizeof SN_X9_62_prime256v1];
    return key && EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL) &&
           text_equal(curve, SN_X9_62_prime256v1);
}

static lw_error *read_key(EVP_PKEY **out, buffer *pem, const char *path) {
    lw_error *err = file_read(pem, path, LARGEST_KEY_FILE);
    if (err)
        return err;
    *out = pem_read_key(buffer_bytes(pem));
    if (is_on_our_curve(*out))
        return NULL;
    ERR_clear_error();
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "%s is not a P-256 private key in PEM; deleting it ends all tokens, and "
                        "a new one is made",
                        path);
}

bool signer_can_use(const char *key_path) {
    EVP_PKEY *key = NULL;
    buffer pem = {0};
    lw_error *err = read_key(&key, &pem, key_path);
    bool is_usable = !err;
    lw_error_free(err);
    buffer_free(&pem);
    EVP_PKEY_free(key);
    return is_usable;
}

static lw_error *make_key(EVP_PKEY **out, buffer *pem, const char *path) {
    *out = EVP_EC_gen("P-256");
    if (!*out || !pem_write_key(pem, *out))
        return tls_error(LW_ERROR_SYSTEM, "cannot make a key");
    return path ? file_replace(path, buffer_bytes(pem), S_IRUSR | S_IWUSR) : NULL;
}

static lw_error *find_key(signer *self, bool may_make) {
    bool is_kept = self->key_path && file_exists(self->key_path);
    if (!is_kept && !may_make)
        return lw_error_new(LW_ERROR_NOT_FOUND, "no token has been signed");

    EVP_PKEY *key = NULL;
    buffer pem = {0};
    lw_error *err =
        is_kept ? read_key(&key, &pem, self->key_path) : make_key(&key, &pem, self->key_path);
    buffer_free(&pem);
    if (err)
        EVP_PKEY_free(key);
    else
        adopt_key(self, key);
    return err;
}

static lw_error *need_key(signer *self, bool may_make) {
    pthread_mutex_lock(&self->lock);
    lw_error *err = self->key ? NULL : find_key(self, may_make);
    pthread_mutex_unlock(&self->lock);
    return err;
}

lw_error *signer_public_key(json **out, signer *self, arena *arena) {
    lw_error *err = need_key(self, true);
    if (!err)
        *out = json_clone(arena, self->public_key);
    return err;
}

/* Signatures. OpenSSL has the two numbers in DER, and a token has them side by side. */

static bool sign(unsigned char *signature, EVP_PKEY *key, digest hash) {
    unsigned char der[LARGEST_DER_SIGNATURE];
    size_t length = sizeof der;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key, NULL);
    bool is_signed = context && EVP_PKEY_sign_init(context) == 1 &&
                     EVP_PKEY_sign(context, der, &length, hash.bytes, sizeof hash.bytes) == 1;
    EVP_PKEY_CTX_free(context);

    const unsigned char *start = der;
    ECDSA_SIG *pair = is_signed ? d2i_ECDSA_SIG(NULL, &start, (long)length) : NULL;
    is_signed = pair && BN_bn2binpad(ECDSA_SIG_get0_r(pair), signature, NUMBER_SIZE) > 0 &&
                BN_bn2binpad(ECDSA_SIG_get0_s(pair), signature + NUMBER_SIZE, NUMBER_SIZE) > 0;
    ECDSA_SIG_free(pair);
    return is_signed;
}

static bool verify(const unsigned char *signature, EVP_PKEY *key, digest hash) {
    ECDSA_SIG *pair = ECDSA_SIG_new();
    unsigned char *der = NULL;
    int length = pair && ECDSA_SIG_set0(pair, BN_bin2bn(signature, NUMBER_SIZE, NULL),
                                        BN_bin2bn(signature + NUMBER_SIZE, NUMBER_SIZE, NULL))
                     ? i2d_ECDSA_SIG(pair, &der)
                     : 0;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key, NULL);
    bool is_good =
        length > 0 && context && EVP_PKEY_verify_init(context) == 1 &&
        EVP_PKEY_verify(context, der, (size_t)length, hash.bytes, sizeof hash.bytes) == 1;
    EVP_PKEY_CTX_free(context);
    OPENSSL_free(der);
    ECDSA_SIG_free(pair);
    ERR_clear_error();
    return is_good;
}

lw_error *signer_sign(const char **token, signer *self, arena *arena, const json *claims) {
    lw_error *err = need_key(self, true);
    if (err)
        return err;
    const char *content = arena_printf(arena, "%s%s", self->header, encode_json(arena, claims));
    unsigned char signature[SIGNATURE_SIZE];
    if (!sign(signature, self->key, digest_of(bytes_of(content))))
        return tls_error(LW_ERROR_SYSTEM, "cannot sign a token");
    *token = arena_printf(arena, "%s.%s", content, encode(arena, signature, sizeof signature));
    return NULL;
}

static bool has_good_signature(signer *self, const char *token, const char *last_dot) {
    digest whole = digest_of(bytes_of(token));
    uint32_t number;
    memcpy(&number, whole.bytes, sizeof number);
    digest *slot = &self->verified[number % REMEMBERED_TOKENS];
    pthread_mutex_lock(&self->lock);
    bool is_good = CRYPTO_memcmp(slot, &whole, sizeof whole) == 0;
    pthread_mutex_unlock(&self->lock);
    if (is_good)
        return true;

    buffer signature = {0};
    is_good = base64_decode(&signature, bytes_of(last_dot + 1), BASE64_URL) &&
              signature.length == SIGNATURE_SIZE &&
              verify((const unsigned char *)signature.data, self->key,
                     digest_of((bytes){token, (size_t)(last_dot - token)}));
    buffer_free(&signature);
    if (is_good) {
        pthread_mutex_lock(&self->lock);
        *slot = whole;
        pthread_mutex_unlock(&self->lock);
    }
    return is_good;
}

json *signer_verify(signer *self, arena *arena, const char *token) {
    lw_error *err = need_key(self, false);
    if (err && !lw_error_is(err, LW_ERROR_NOT_FOUND))
        log_error("cannot check tokens", LOG_CAUSE(err));
    bool is_ours = !err && text_starts_with(token, self->header);
    lw_error_free(err);
    if (!is_ours)
        return NULL;

    const char *payload = token + strlen(self->header);
    const char *dot = strchr(payload, '.');
    if (!dot || !has_good_signature(self, token, dot))
        return NULL;

    json *claims = NULL;
    buffer text = {0};
    if (base64_decode(&text, (bytes){payload, (size_t)(dot - payload)}, BASE64_URL))
        lw_error_free(json_parse(&claims, arena, buffer_bytes(&text)));
    buffer_free(&text);
    return claims;
}
