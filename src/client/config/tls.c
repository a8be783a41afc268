#include "config/tls.h"

#include "errors.h"
#include "net/channel.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>

#define ALPN_HTTP2 "\x02h2"
#define ALPN_HTTP1 "\x08http/1.1"

/* Without this, OpenSSL would ask on the terminal. */
static int give_no_password(char *password, int size, int is_writing, void *argument) {
    (void)password;
    (void)size;
    (void)is_writing;
    (void)argument;
    return -1;
}

static BIO *open_pem(bytes pem) {
    return BIO_new_mem_buf(pem.length > 0 ? pem.data : "", (int)pem.length);
}

typedef bool certificate_user(SSL_CTX *settings, X509 *certificate, size_t position);

static bool trust(SSL_CTX *settings, X509 *certificate, size_t position) {
    (void)position;
    return X509_STORE_add_cert(SSL_CTX_get_cert_store(settings), certificate);
}

static bool present(SSL_CTX *settings, X509 *certificate, size_t position) {
    return position == 0 ? SSL_CTX_use_certificate(settings, certificate)
                         : SSL_CTX_add1_chain_cert(settings, certificate);
}

static lw_error *use_certificates(SSL_CTX *settings, bytes pem, certificate_user *use,
                                  const char *what) {
    BIO *source = open_pem(pem);
    size_t count = 0;
    bool is_usable = source != NULL;
    X509 *certificate = NULL;
    while (is_usable && (certificate = PEM_read_bio_X509(source, NULL, give_no_password, NULL))) {
        is_usable = use(settings, certificate, count++);
        X509_free(certificate);
    }
    BIO_free(source);
    if (!is_usable)
        return tls_error(LW_ERROR_BAD_INPUT, what);
    ERR_clear_error();
    return count > 0 ? NULL : lw_error_new(LW_ERROR_BAD_INPUT, "%s holds no PEM certificate", what);
}

static lw_error *use_key(SSL_CTX *settings, bytes pem) {
    BIO *source = open_pem(pem);
    EVP_PKEY *key = source ? PEM_read_bio_PrivateKey(source, NULL, give_no_password, NULL) : NULL;
    const char *problem = NULL;
    if (!key)
        problem = "the client key is not a PEM private key without a password";
    else if (!SSL_CTX_use_PrivateKey(settings, key) || !SSL_CTX_check_private_key(settings))
        problem = "the client key does not belong to the client certificate";
    EVP_PKEY_free(key);
    BIO_free(source);
    ERR_clear_error();
    return problem ? lw_error_new(LW_ERROR_BAD_INPUT, "%s", problem) : NULL;
}

static lw_error *configure(SSL_CTX *settings, const config *config, bytes authority) {
    bytes protocols =
        bytes_of(text_is_empty(getenv("DISABLE_HTTP2")) ? ALPN_HTTP2 ALPN_HTTP1 : ALPN_HTTP1);
    if (!SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION) ||
        SSL_CTX_set_alpn_protos(settings, (const unsigned char *)protocols.data,
                                (unsigned)protocols.length) != 0)
        return tls_error(LW_ERROR_SYSTEM, "cannot set up TLS");
    if (config->skips_verification)
        return NULL;

    /* As in Go: whatever is listed is trusted, be it a root or not, and only the alternative names
     * count. */
    SSL_CTX_set_verify(settings, SSL_VERIFY_PEER, NULL);
    X509_VERIFY_PARAM *rules = SSL_CTX_get0_param(settings);
    X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
    X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
                                               X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    if (authority.length > 0)
        return use_certificates(settings, authority, trust, "the certificate authority");
    if (!SSL_CTX_set_default_verify_paths(settings))
        return tls_error(LW_ERROR_SYSTEM, "cannot read the system's certificate authorities");
    return NULL;
}

lw_error *tls_settings_new(SSL_CTX **out, const config *config, bytes authority, bytes certificate,
                           bytes key) {
    /* A program may exit with a client still alive, whose I/O thread is then inside OpenSSL. */
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);
    ERR_clear_error();
    SSL_CTX *settings = SSL_CTX_new(TLS_client_method());
    lw_error *err = settings ? configure(settings, config, authority)
                             : tls_error(LW_ERROR_SYSTEM, "cannot set up TLS");
    if (!err && certificate.length > 0)
        err = use_certificates(settings, certificate, present, "the client certificate");
    if (!err && certificate.length > 0)
        err = use_key(settings, key);
    if (err)
        SSL_CTX_free(settings);
    *out = err ? NULL : settings;
    return err;
}

SSL *tls_session_new(SSL_CTX *settings, const char *server_name) {
    SSL *session = SSL_new(settings);
    if (!session)
        return NULL;
    SSL_set_connect_state(session);
    bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), server_name);
    if (is_address ||
        (SSL_set1_host(session, server_name) && SSL_set_tlsext_host_name(session, server_name)))
        return session;
    SSL_free(session);
    return NULL;
}
