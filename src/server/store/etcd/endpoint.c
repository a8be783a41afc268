#include "store/etcd/endpoint.h"

#include "errors.h"
#include "loop/task.h"
#include "net/channel.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <unistd.h>

#define ALPN_HTTP2 "\x02h2"

enum {
    ETCD_PORT = 2379
};

static bool is_loopback(const char *host) {
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);
    return text_equal(host, "localhost");
}

static lw_error *parse_url(etcd_endpoint *out, char *url, const etcd_options *options) {
    *out = (etcd_endpoint){.url = url, .is_secure = text_starts_with(url, "https://")};
    if (!out->is_secure && !text_starts_with(url, "http://"))
        return lw_error_new(LW_ERROR_BAD_INPUT, "it must begin with https:// or http://");
    char *authority = strchr(url, '/') + 2;
    if (text_ends_with(authority, "/"))
        authority[strlen(authority) - 1] = '\0';
    out->authority = authority;
    if (strpbrk(authority, "/?#@ "))
        return lw_error_new(LW_ERROR_BAD_INPUT, "it must have only a host and a port");

    lw_error *err = url_split_address(&out->address, authority, ETCD_PORT);
    if (err)
        return err;
    if (!*out->address.host)
        return lw_error_new(LW_ERROR_BAD_INPUT, "it has no host");
    if (!out->is_secure && (options->authority_path || options->certificate_path))
        return lw_error_new(LW_ERROR_BAD_INPUT, "--etcd-ca and --etcd-cert need https://");
    if (!out->is_secure && !options->allows_plain_text && !is_loopback(out->address.host))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "Secrets would cross the network in plain text; use https://, or "
                            "--etcd-allow-plain-text");
    return NULL;
}

lw_error *etcd_endpoints_parse(etcd_endpoints *out, arena *arena, const etcd_options *options) {
    size_t most = 1;
    for (const char *at = options->urls; (at = strchr(at, ',')); at++)
        most++;
    *out = (etcd_endpoints){arena_zeroed(arena, most, sizeof *out->items)};
    for (char *rest = arena_string(arena, options->urls); rest;) {
        char *url = strsep(&rest, ",");
        lw_error *err = parse_url(&out->items[out->count++], url, options);
        if (err)
            return lw_error_wrap(err, "--etcd \"%s\"", url);
    }
    return NULL;
}

typedef struct lookup {
    uv_getaddrinfo_t request;
    int status;
    latch done;
} lookup;

static void end_lookup(uv_getaddrinfo_t *request, int status, struct addrinfo *found) {
    (void)found;
    lookup *self = CONTAINER_OF(request, lookup, request);
    self->status = status;
    latch_open(&self->done);
}

lw_error *etcd_endpoint_resolve(struct addrinfo **out, const etcd_endpoint *self) {
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%hu", (unsigned short)self->address.port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    if (getaddrinfo(self->address.host, port, &hints, out) == 0)
        return NULL;

    lookup name = {0};
    hints.ai_flags = 0;
    name.status = uv_getaddrinfo(loop_uv(loop_current()), &name.request, end_lookup,
                                 self->address.host, port, &hints);
    if (name.status == 0)
        latch_wait(&name.done);
    *out = name.request.addrinfo;
    return name.status == 0 ? NULL
                            : lw_error_new(LW_ERROR_CONNECTION, "cannot resolve its name: %s",
                                           uv_strerror(name.status));
}

lw_error *etcd_endpoint_dial(int *out, const struct addrinfo *address) {
    *out = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*out < 0)
        return error_from_errno(errno, "cannot make a socket");
    setsockopt(*out, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(*out, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS)
        return NULL;
    lw_error *err = error_from_errno(errno, "cannot connect");
    close(*out);
    return err;
}

static lw_error *file_error(const char *flag, const char *path) {
    lw_error *err = access(path, R_OK) == 0 ? tls_error(LW_ERROR_BAD_INPUT, "cannot use it")
                                            : error_from_errno(errno, "cannot read it");
    ERR_clear_error();
    return lw_error_wrap(err, "%s %s", flag, path);
}

static lw_error *load_files(SSL_CTX *settings, const etcd_options *options) {
    static char no_password[] = ""; /* or OpenSSL would ask on the terminal */
    SSL_CTX_set_default_passwd_cb_userdata(settings, no_password);
    if (!options->authority_path)
        SSL_CTX_set_default_verify_paths(settings);
    else if (!SSL_CTX_load_verify_file(settings, options->authority_path))
        return file_error("--etcd-ca", options->authority_path);
    if (!options->certificate_path)
        return NULL;
    if (!SSL_CTX_use_certificate_chain_file(settings, options->certificate_path))
        return file_error("--etcd-cert", options->certificate_path);
    if (!SSL_CTX_use_PrivateKey_file(settings, options->key_path, SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(settings))
        return file_error("--etcd-key", options->key_path);
    return NULL;
}

static bool expect_host(SSL *tls, const char *host) {
    SSL_set_connect_state(tls);
    SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    X509_VERIFY_PARAM *rules = SSL_get0_param(tls);
    X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
    X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
                                               X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return SSL_set_min_proto_version(tls, TLS1_2_VERSION) &&
           SSL_set_alpn_protos(tls, (const unsigned char *)ALPN_HTTP2, sizeof ALPN_HTTP2 - 1) ==
               0 &&
           (X509_VERIFY_PARAM_set1_ip_asc(rules, host) ||
            (SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host)));
}

lw_error *etcd_endpoint_secure(SSL **out, const etcd_endpoint *self, const etcd_options *options) {
    *out = NULL;
    if (!self->is_secure)
        return NULL;
    ERR_clear_error();
    SSL_CTX *settings = SSL_CTX_new(TLS_client_method());
    lw_error *err = settings ? load_files(settings, options) : NULL;
    SSL *tls = settings && !err ? SSL_new(settings) : NULL;
    if (!err && !(tls && expect_host(tls, self->address.host)))
        err = tls_error(LW_ERROR_SYSTEM, "cannot set up TLS");
    SSL_CTX_free(settings);
    if (err)
        SSL_free(tls);
    else
        *out = tls;
    return err;
}
