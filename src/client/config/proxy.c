/* The proxy variables, as Go reads them. */
#include "config/endpoint.h"

#include "errors.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

enum {
    IPV4_LOOPBACK_NETWORK = 127,
    MOST_SOCKS_FIELD_BYTES = 255,
};

typedef struct ip_address {
    unsigned char octets[sizeof(struct in6_addr)];
    int bits; /* 0 if it is a name */
} ip_address;

static ip_address parse_ip(const char *text) {
    ip_address ip = {0};
    if (inet_pton(AF_INET, text, ip.octets) == 1)
        ip.bits = sizeof(struct in_addr) * CHAR_BIT;
    else if (inet_pton(AF_INET6, text, ip.octets) == 1)
        ip.bits = sizeof(struct in6_addr) * CHAR_BIT;
    return ip;
}

static bool is_in_network(ip_address ip, ip_address network, int64_t prefix) {
    if (ip.bits == 0 || ip.bits != network.bits || prefix < 0 || prefix > ip.bits)
        return false;
    for (int bit = 0; bit < prefix; bit++) {
        if ((ip.octets[bit / CHAR_BIT] ^ network.octets[bit / CHAR_BIT]) & (0x80 >> bit % CHAR_BIT))
            return false;
    }
    return true;
}

static bool is_loopback(const char *host) {
    ip_address ip = parse_ip(host);
    ip_address six = parse_ip("::1");
    return strcasecmp(host, "localhost") == 0 || is_in_network(ip, six, six.bits) ||
           (ip.bits != six.bits && ip.octets[0] == IPV4_LOOPBACK_NETWORK);
}

/* "example.com" covers itself and what is below it; ".example.com" and "*.example.com" only the
 * latter. */
static bool is_in_domain(const char *host, const char *domain) {
    domain += text_starts_with(domain, "*.");
    if (strlen(host) < strlen(domain))
        return false;
    const char *tail = host + strlen(host) - strlen(domain);
    return strcasecmp(tail, domain) == 0 && (tail == host || *domain == '.' || tail[-1] == '.');
}

static bool is_exempted_by(char *entry, const host_port *server) {
    ip_address ip = parse_ip(server->host);
    int64_t prefix = 0;
    char *slash = strchr(entry, '/');
    if (slash) {
        *slash = '\0';
        return text_to_int64(slash + 1, &prefix) && is_in_network(ip, parse_ip(entry), prefix);
    }
    if (text_equal(entry, "*") || is_in_network(ip, parse_ip(entry), ip.bits))
        return true;

    host_port listed = {0};
    lw_error_free(url_split_address(&listed, entry, server->port));
    if (!*listed.host || listed.port != server->port)
        return false;
    return ip.bits > 0 ? is_in_network(ip, parse_ip(listed.host), ip.bits)
                       : is_in_domain(server->host, listed.host);
}

static const char *variable(const char *upper, const char *lower) {
    const char *value = getenv(upper);
    return text_is_empty(value) ? getenv(lower) : value;
}

static bool is_exempt(arena *arena, const host_port *server) {
    char *rest = arena_string(arena, variable("NO_PROXY", "no_proxy"));
    while (rest) {
        if (is_exempted_by(strsep(&rest, ", \t"), server))
            return true;
    }
    return is_loopback(server->host);
}

static lw_error *parse_proxy(endpoint *out, arena *arena, const char *url) {
    lw_error *err = endpoint_parse(out, arena, url);
    if (err)
        return err;
    if (!text_is_one_of(out->scheme, TEXT_LIST("http", "socks5", "socks5h")))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "%s proxies are not supported, only http and socks5", out->scheme);
    if (out->user && !text_equal(out->scheme, "http") &&
        (strlen(out->user) > MOST_SOCKS_FIELD_BYTES ||
         strlen(out->password) > MOST_SOCKS_FIELD_BYTES))
        return lw_error_new(LW_ERROR_BAD_INPUT, "the user or password is too long for socks5");
    return NULL;
}

lw_error *proxy_choose(endpoint *out, arena *arena, const char *url, const endpoint *server) {
    *out = (endpoint){0};
    if (!text_is_empty(url))
        return lw_error_wrap(parse_proxy(out, arena, url), "proxy-url");

    const char *name = endpoint_uses_tls(server) ? "HTTPS_PROXY" : "HTTP_PROXY";
    url = variable(name, endpoint_uses_tls(server) ? "https_proxy" : "http_proxy");
    if (text_is_empty(url) || is_exempt(arena, &server->address))
        return arena->failed ? error_out_of_memory() : NULL;
    return lw_error_wrap(parse_proxy(out, arena, url), "%s", name);
}
