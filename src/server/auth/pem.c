#include "auth/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <time.h>

static BIO *open_text(bytes pem) {
    return BIO_new_mem_buf(pem.data ? pem.data : "", (int)pem.length);
}

certificate_list *pem_read_certificates(bytes pem) {
    BIO *text = open_text(pem);
    certificate_list *all = sk_X509_new_null();
    for (X509 *next; text && all && (next = PEM_read_bio_X509(text, NULL, NULL, ""));) {
        if (!sk_X509_push(all, next))
            X509_free(next);
    }
    BIO_free(text);
    if (sk_X509_num(all) > 0 && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE) {
        ERR_clear_error();
        return all;
    }
    sk_X509_pop_free(all, X509_free);
    return NULL;
}

EVP_PKEY *pem_read_key(bytes pem) {
    BIO *text = open_text(pem);
    EVP_PKEY *key = text ? PEM_read_bio_PrivateKey(text, NULL, NULL, "") : NULL;
    BIO_free(text);
    return key;
}

static bool close_text(buffer *out, BIO *text, bool is_written) {
    char *data = NULL;
    long length = is_written ? BIO_get_mem_data(text, &data) : 0;
    buffer_append(out, data, (size_t)length);
    BIO_free(text);
    return is_written;
}

bool pem_write_certificate(buffer *out, const X509 *certificate) {
    BIO *text = BIO_new(BIO_s_mem());
    return close_text(out, text, text && PEM_write_bio_X509(text, certificate));
}

bool pem_write_key(buffer *out, const EVP_PKEY *key) {
    BIO *text = BIO_new(BIO_s_mem());
    return close_text(out, text,
                      text && PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL));
}

int64_t certificate_time(const ASN1_TIME *time) {
    struct tm parts;
    return ASN1_TIME_to_tm(time, &parts) ? timegm(&parts) : 0;
}
