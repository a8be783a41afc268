#include "auth/certificate.h"

#include "net/channel.h"

#include <openssl/err.h>
#include <openssl/rand.h>

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._*"

static bool add_extension(X509 *self, X509V3_CTX *context, int kind, const char *value) {
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, context, kind, value);
    bool is_added = extension && X509_add_ext(self, extension, -1);
    X509_EXTENSION_free(extension);
    return is_added;
}

static bool add_extensions(X509 *self, const certificate_order *order) {
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, order->issuer ? order->issuer : self, self, NULL, NULL, 0);
    if (order->use == CERTIFICATE_AUTHORITY)
        return add_extension(self, &context, NID_basic_constraints, "critical,CA:TRUE") &&
               add_extension(self, &context, NID_key_usage,
                             "critical,digitalSignature,keyCertSign") &&
               add_extension(self, &context, NID_subject_key_identifier, "hash");

    bool is_server = order->use == CERTIFICATE_SERVER;
    return add_extension(self, &context, NID_basic_constraints, "critical,CA:FALSE") &&
           add_extension(self, &context, NID_key_usage, "critical,digitalSignature") &&
           add_extension(self, &context, NID_ext_key_usage,
                         is_server ? "serverAuth" : "clientAuth") &&
           (!X509_get0_subject_key_id(order->issuer) ||
            add_extension(self, &context, NID_authority_key_identifier, "keyid")) &&
           (!is_server || X509_add1_ext_i2d(self, NID_subject_alt_name, order->hosts, 0, 0) == 1);
}

static bool set_random_serial(X509 *self) {
    uint64_t serial = 0;
    return RAND_bytes((unsigned char *)&serial, sizeof serial) == 1 &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(self), serial | 1U);
}

lw_error *certificate_issue(X509 **out, const certificate_order *order) {
    X509 *self = X509_new();
    const X509_NAME *issuer = order->issuer ? X509_get_subject_name(order->issuer) : order->subject;
    if (self && order->subject && order->key && X509_set_version(self, X509_VERSION_3) &&
        set_random_serial(self) && X509_set_subject_name(self, order->subject) &&
        X509_set_issuer_name(self, issuer) &&
        ASN1_TIME_set(X509_getm_notBefore(self), (time_t)order->not_before) &&
        ASN1_TIME_set(X509_getm_notAfter(self), (time_t)order->not_after) &&
        X509_set_pubkey(self, order->key) && add_extensions(self, order) &&
        X509_sign(self, order->issuer ? order->issuer_key : order->key, EVP_sha256())) {
        *out = self;
        return NULL;
    }
    X509_free(self);
    return tls_error(LW_ERROR_SYSTEM, "cannot make a certificate");
}

static bool add_entry(X509_NAME *subject, int kind, const char *text) {
    return !text || X509_NAME_add_entry_by_NID(subject, kind, MBSTRING_UTF8,
                                               (const unsigned char *)text, -1, -1, 0);
}

X509_NAME *certificate_subject(const char *name, const char *organization) {
    X509_NAME *subject = X509_NAME_new();
    if (subject && add_entry(subject, NID_organizationName, organization) &&
        add_entry(subject, NID_commonName, name))
        return subject;
    X509_NAME_free(subject);
    return NULL;
}

static bool contains(const GENERAL_NAMES *hosts, GENERAL_NAME *host) {
    for (int i = 0; i < sk_GENERAL_NAME_num(hosts); i++) {
        if (GENERAL_NAME_cmp(sk_GENERAL_NAME_value(hosts, i), host) == 0)
            return true;
    }
    return false;
}

bool certificate_hosts_add(GENERAL_NAMES *hosts, const char *host) {
    GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, GEN_IPADD, host, 0);
    if (!name && *host && host[strspn(host, HOST_CHARACTERS)] == '\0')
        name = a2i_GENERAL_NAME(NULL, NULL, NULL, GEN_DNS, host, 0);
    ERR_clear_error();
    if (!name)
        return false;
    if (contains(hosts, name) || !sk_GENERAL_NAME_push(hosts, name))
        GENERAL_NAME_free(name);
    return true;
}

bool certificate_has_hosts(const X509 *certificate, const GENERAL_NAMES *hosts) {
    GENERAL_NAMES *own = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    bool is_same = sk_GENERAL_NAME_num(own) == sk_GENERAL_NAME_num(hosts);
    for (int i = 0; is_same && i < sk_GENERAL_NAME_num(hosts); i++)
        is_same = contains(own, sk_GENERAL_NAME_value(hosts, i));
    GENERAL_NAMES_free(own);
    return is_same;
}
