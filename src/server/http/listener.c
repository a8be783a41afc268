#include "http/listener.h"

#include "errors.h"
#include "net/channel.h"
#include "net/url.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

enum {
    KEEP_ALIVE_SECONDS = 30,
    KEEP_ALIVE_PROBES = 4,
    MOST_UNSENT = 2 * CHANNEL_BATCH_SIZE, /* or the kernel takes megabytes for a stalled client */
};

static void set_option(int socket, int level, int name, int value) {
    (void)setsockopt(socket, level, name, &value, sizeof value);
}

/* Accepted sockets inherit the options. Returns the socket, or -1 and errno. */
static int listen_at(const struct addrinfo *address) {
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -1;
    if (address->ai_family == AF_INET6)
        set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(listener, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(listener, IPPROTO_TCP, TCP_NOTSENT_LOWAT, MOST_UNSENT);
    set_option(listener, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(listener, IPPROTO_TCP, TCP_KEEPIDLE, KEEP_ALIVE_SECONDS);
    set_option(listener, IPPROTO_TCP, TCP_KEEPINTVL, KEEP_ALIVE_SECONDS);
    set_option(listener, IPPROTO_TCP, TCP_KEEPCNT, KEEP_ALIVE_PROBES);
    if (bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    int failure = errno;
    close(listener);
    errno = failure;
    return -1;
}

static lw_error *open_listener(int *out, const host_port *address, const char *as_given) {
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
                                   .ai_flags = AI_PASSIVE | AI_NUMERICSERV};
    char port[sizeof "-2147483648"];
    (void)snprintf(port, sizeof port, "%d", address->port);
    const char *host = *address->host ? address->host : NULL;
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(host, port, &hints, &found);
    if (failure || !found)
        return lw_error_new(LW_ERROR_BAD_INPUT, "cannot listen on %s: %s", as_given,
                            gai_strerror(failure));

    const struct addrinfo *preferred = found;
    while (preferred && preferred->ai_family != (host ? AF_INET : AF_INET6))
        preferred = preferred->ai_next;
    *out = listen_at(preferred ? preferred : found);
    if (*out < 0 && errno == EAFNOSUPPORT)
        *out = listen_at(found);
    lw_error *err = *out < 0 ? error_from_errno(errno, "cannot listen on %s", as_given) : NULL;
    freeaddrinfo(found);
    return err;
}

lw_error *listener_open(int *out, const char *address) {
    host_port parts;
    lw_error *err = url_split_address(&parts, address, URL_PORT_REQUIRED);
    return err ? err : open_listener(out, &parts, address);
}
