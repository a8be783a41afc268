#include "http/tls.h"

#include "alloc.h"
#include "auth/pem.h"
#include "clock.h"
#include "net/channel.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

/* AES-128-GCM is the cheapest wherever the processor has instructions for it. */
#define TLS_1_3_CIPHERS "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"
#define TLS_1_2_CIPHERS "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20"

static int choose_protocol(SSL *tls, const unsigned char **out, unsigned char *out_length,
                           const unsigned char *offered, unsigned offered_length, void *unused) {
    static const unsigned char spoken[] = "\x02h2\x08http/1.1";
    (void)tls;
    (void)unused;
    int outcome = SSL_select_next_proto((unsigned char **)out, out_length, spoken,
                                        sizeof spoken - 1, offered, offered_length);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

/* The handshake only proves that the client holds the key. The certificate is judged when a request
 * comes, so that a bad one gets an answer that says so. */
static int postpone_verdict(X509_STORE_CTX *chain, void *unused) {
    (void)chain;
    (void)unused;
    return 1;
}

static bool configure(SSL_CTX *context) {
    /* No session is resumed, so every connection proves its identity afresh. */
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE |
                                     SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(context, postpone_verdict, NULL);
    return SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
           SSL_CTX_set_ciphersuites(context, TLS_1_3_CIPHERS) &&
           SSL_CTX_set_cipher_list(context, TLS_1_2_CIPHERS);
}

static bool present(SSL_CTX *context, const tls_identity *identity) {
    certificate_list *chain = pem_read_certificates(identity->certificate);
    EVP_PKEY *key = pem_read_key(identity->key);
    X509 *leaf = chain ? sk_X509_shift(chain) : NULL;
    bool is_usable = leaf && key && SSL_CTX_use_cert_and_key(context, leaf, key, chain, 1);
    X509_free(leaf);
    EVP_PKEY_free(key);
    sk_X509_pop_free(chain, X509_free);
    return is_usable;
}

static bool trust(SSL_CTX *context, bytes pem) {
    if (pem.length == 0)
        return true;
    certificate_list *authorities = pem_read_certificates(pem);
    X509_STORE *store = SSL_CTX_get_cert_store(context);
    bool is_usable = authorities && X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    for (int i = 0; is_usable && i < sk_X509_num(authorities); i++) {
        X509 *authority = sk_X509_value(authorities, i);
        is_usable =
            X509_STORE_add_cert(store, authority) && SSL_CTX_add_client_CA(context, authority);
    }
    sk_X509_pop_free(authorities, X509_free);
    return is_usable;
}

lw_error *tls_context_new(SSL_CTX **out, const tls_identity *identity) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    lw_error *err = NULL;
    if (!context || !configure(context))
        err = tls_error(LW_ERROR_SYSTEM, "cannot set up TLS");
    else if (!present(context, identity))
        err = tls_error(LW_ERROR_BAD_INPUT, "cannot use the serving certificate and its key");
    else if (!trust(context, identity->client_authorities))
        err = tls_error(LW_ERROR_BAD_INPUT, "cannot use the clients' certificate authorities");
    if (err)
        SSL_CTX_free(context);
    else
        *out = context;
    return err;
}

bool tls_chose_http2(const SSL *tls) {
    const unsigned char *name = NULL;
    unsigned length = 0;
    SSL_get0_alpn_selected(tls, &name, &length);
    return bytes_equal((bytes){(const char *)name, length}, bytes_of("h2"));
}

/* When the first certificate of the chain expires, or 0 if the chain is not good now. */
static int64_t verify_chain(const SSL *tls, X509 *leaf, int64_t now) {
    X509_STORE *store = SSL_CTX_get_cert_store(SSL_get_SSL_CTX(tls));
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    int64_t expiry = 0;
    if (check && X509_STORE_CTX_init(check, store, leaf, SSL_get_peer_cert_chain(tls)) &&
        X509_STORE_CTX_set_purpose(check, X509_PURPOSE_SSL_CLIENT)) {
        X509_STORE_CTX_set_time(check, 0, (time_t)now);
        expiry = X509_verify_cert(check) == 1 ? INT64_MAX : 0;
    }
    const certificate_list *chain = expiry ? X509_STORE_CTX_get0_chain(check) : NULL;
    for (int i = 0; i < sk_X509_num(chain); i++) {
        int64_t end = certificate_time(X509_get0_notAfter(sk_X509_value(chain, i)));
        expiry = end < expiry ? end : expiry;
    }
    X509_STORE_CTX_free(check);
    ERR_clear_error();
    return expiry;
}

/* NULL if it is not text; with a NUL inside, it would pass for a shorter name. */
static char *copy_entry(const X509_NAME_ENTRY *entry) {
    unsigned char *text = NULL;
    int length = ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(entry));
    bool is_text = length >= 0 && !memchr(text, '\0', (size_t)length);
    char *copy = is_text ? alloc_copy(text, (size_t)length) : NULL;
    OPENSSL_free(text);
    return copy;
}

static bool read_subject(tls_peer *self, const X509_NAME *subject) {
    int entry_count = X509_NAME_entry_count(subject);
    size_t organization_count = 0;
    self->organizations = alloc_zeroed((size_t)entry_count + 1, sizeof(char *));
    for (int i = 0; i < entry_count; i++) {
        const X509_NAME_ENTRY *entry = X509_NAME_get_entry(subject, i);
        int kind = OBJ_obj2nid(X509_NAME_ENTRY_get_object(entry));
        if (kind != NID_commonName && kind != NID_organizationName)
            continue;
        char *text = copy_entry(entry);
        if (!text) {
            tls_peer_free(self);
            return false;
        }
        if (kind == NID_organizationName) {
            self->organizations[organization_count++] = text;
        } else { /* the last one counts, as in Go */
            alloc_free(self->name);
            self->name = text;
        }
    }
    return true;
}

static bool read_id(tls_peer *self, const X509 *leaf) {
    unsigned char fingerprint[SHA256_DIGEST_LENGTH];
    if (!X509_digest(leaf, EVP_sha256(), fingerprint, NULL))
        return false;
    char *end = stpcpy(self->id, CERTIFICATE_ID_PREFIX);
    for (size_t i = 0; i < sizeof fingerprint; i++)
        end += snprintf(end, sizeof "ff", "%02x", fingerprint[i]);
    return true;
}

/* A bad certificate is looked at again after a second, since it may only have been early. */
static void judge(tls_peer *self, const SSL *tls, X509 *leaf, int64_t now) {
    int64_t expiry = verify_chain(tls, leaf, now);
    bool is_good = expiry > 0 && read_id(self, leaf) &&
                   (self->organizations || read_subject(self, X509_get_subject_name(leaf)));
    self->is_bad = !is_good;
    self->verdict_expires = is_good ? expiry : now + 1;
}

void tls_peer_identify(tls_peer *self, const SSL *tls, int64_t now_unix_us, http_request *request) {
    static const char *const none[] = {NULL};
    int64_t now = now_unix_us / MICROSECONDS_PER_SECOND;
    X509 *leaf = SSL_get0_peer_certificate(tls);
    if (leaf && now >= self->verdict_expires)
        judge(self, tls, leaf, now);

    bool is_named = !self->is_bad && !text_is_empty(self->name);
    request->has_bad_certificate = self->is_bad;
    request->certificate_name = is_named ? self->name : NULL;
    request->certificate_id = is_named ? self->id : NULL;
    request->certificate_organizations = is_named ? (const char *const *)self->organizations : none;
}

void tls_peer_free(tls_peer *self) {
    for (char **organization = self->organizations; organization && *organization; organization++)
        alloc_free(*organization);
    alloc_free((void *)self->organizations);
    alloc_free(self->name);
    *self = (tls_peer){0};
}
