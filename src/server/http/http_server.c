/* The listening socket. The first loop accepts, and hands each connection to the emptiest worker.
 * The one lock guards the TLS context, and nothing is taken while it is held. */
#include "http/internal.h"

#include "alloc.h"
#include "errors.h"
#include "http/listener.h"
#include "log.h"
#include "net/url.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_TURN = 32,
    REST_MS = 50, /* when no connection can be accepted */
    MOST_CONNECTIONS = 100000,
    SPARE_DESCRIPTORS = 16, /* for a store's draft, certificates, and connections to etcd */
};

static const http_limits default_limits = {
    .handshake_ms = 10000,
    .head_ms = 32000,
    .body_ms = 60000,
    .idle_ms = 90000,
    .handlers = 16384, /* each has a stack, and the kernel limits a process's mappings */
    .body_bytes = (size_t)256 << 20,
};

typedef union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

struct http_server {
    host_port address;
    bool is_loopback;
    int socket;

    pthread_mutex_t lock;
    SSL_CTX *tls;

    service service;
    worker *workers;
    size_t worker_count;
    size_t next_worker;

    job start;
    job stop;
    int64_t grace_ms;
    uv_poll_t poll;
    timer rest;
    bool is_overloaded; /* and the log has been told */
};

/* Binding. */

/* Turns an IPv4 address in IPv6's clothing into a plain one. */
static socket_address unmapped(socket_address address) {
    if (address.any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr))
        return address;
    socket_address plain = {.v4 = {.sin_family = AF_INET, .sin_port = address.v6.sin6_port}};
    memcpy(&plain.v4.sin_addr, &address.v6.sin6_addr.s6_addr[12], sizeof plain.v4.sin_addr);
    return plain;
}

static void note_bound_address(http_server *self) {
    socket_address bound = {.v6 = {0}};
    socklen_t size = sizeof bound;
    getsockname(self->socket, &bound.any, &size);
    bound = unmapped(bound);
    bool is_v4 = bound.any.sa_family == AF_INET;
    self->address.port = ntohs(is_v4 ? bound.v4.sin_port : bound.v6.sin6_port);
    self->is_loopback = is_v4 ? ntohl(bound.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                              : IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr);
}

/* Asks for all the descriptors that the process may have, and leaves an eighth for other uses. */
static size_t affordable_connections(void) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    struct rlimit raised = files;
    raised.rlim_cur = files.rlim_max < MOST_CONNECTIONS ? files.rlim_max : MOST_CONNECTIONS;
    if (raised.rlim_cur > files.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        files = raised;
    size_t count = files.rlim_cur < MOST_CONNECTIONS ? files.rlim_cur : MOST_CONNECTIONS;
    return count - count / 8;
}

lw_error *http_server_bind(http_server **out, const char *address) {
    http_server *self = ALLOC(http_server);
    lw_error *err = url_split_address(&self->address, address, URL_PORT_REQUIRED);
    if (!err)
        err = listener_open(&self->socket, address);
    if (err) {
        alloc_free(self);
        return err;
    }
    note_bound_address(self);
    pthread_mutex_init(&self->lock, NULL);
    self->service.limits = default_limits;
    self->service.limits.connections = affordable_connections();
    *out = self;
    return NULL;
}

const char *http_server_host(const http_server *self) {
    return self->address.host;
}

int http_server_port(const http_server *self) {
    return self->address.port;
}

bool http_server_is_loopback(const http_server *self) {
    return self->is_loopback;
}

http_limits *http_server_limits(http_server *self) {
    return &self->service.limits;
}

lw_error *http_server_set_identity(http_server *self, const tls_identity *identity) {
    SSL_CTX *context = NULL;
    lw_error *err = tls_context_new(&context, identity);
    if (err)
        return err;
    pthread_mutex_lock(&self->lock);
    SSL_CTX *former = self->tls;
    self->tls = context;
    pthread_mutex_unlock(&self->lock);
    SSL_CTX_free(former);
    return NULL;
}

/* Accepting. */

size_t http_server_connection_count(const http_server *self) {
    size_t count = 0;
    for (size_t i = 0; i < self->worker_count; i++)
        count += self->workers[i].connection_count;
    return count;
}

static worker *emptiest_worker(http_server *self) {
    size_t first = self->next_worker++;
    worker *best = &self->workers[first % self->worker_count];
    for (size_t i = 1; i < self->worker_count; i++) {
        worker *other = &self->workers[(first + i) % self->worker_count];
        if (other->connection_count < best->connection_count)
            best = other;
    }
    return best;
}

static void hand_over(http_server *self, int socket, socket_address peer) {
    char host[INET6_ADDRSTRLEN] = "";
    char address[sizeof host + sizeof "[]:65535"];
    uv_ip_name(&peer.any, host, sizeof host);
    if (peer.any.sa_family == AF_INET)
        (void)snprintf(address, sizeof address, "%s:%u", host, ntohs(peer.v4.sin_port));
    else
        (void)snprintf(address, sizeof address, "[%s]:%u", host, ntohs(peer.v6.sin6_port));

    pthread_mutex_lock(&self->lock);
    SSL *tls = SSL_new(self->tls);
    pthread_mutex_unlock(&self->lock);
    if (tls)
        SSL_set_accept_state(tls);
    http_worker_adopt(emptiest_worker(self), socket, tls, address);
}

static void accept_some(uv_poll_t *poll, int status, int ready);

static void end_rest(timer *rest) {
    uv_poll_start(&CONTAINER_OF(rest, http_server, rest)->poll, UV_READABLE, accept_some);
}

/* The socket stays readable while clients wait, so watching it would spin. */
static void rest(http_server *self, const char *cause) {
    if (!self->is_overloaded)
        log_warn("new connections have to wait", LOG_TEXT("cause", cause),
                 LOG_NUMBER("open", http_server_connection_count(self)));
    self->is_overloaded = true;
    uv_poll_stop(&self->poll);
    timer_set(&self->rest, REST_MS, end_rest);
}

static void accept_some(uv_poll_t *poll, int status, int ready) {
    (void)status;
    (void)ready;
    http_server *self = CONTAINER_OF(poll, http_server, poll);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        if (http_server_connection_count(self) >= self->service.limits.connections) {
            rest(self, "the limit on connections is reached");
            return;
        }
        socket_address peer = {.v6 = {0}};
        socklen_t size = sizeof peer;
        int socket = accept4(self->socket, &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket >= 0) {
            hand_over(self, socket, unmapped(peer));
        } else if (errno == EAGAIN) {
            self->is_overloaded = false;
            return;
        } else if (errno != ECONNABORTED && errno != EINTR) {
            rest(self, uv_strerror(-errno));
            return;
        }
    }
}

static void start_accepting(job *start) {
    http_server *self = CONTAINER_OF(start, http_server, start);
    uv_poll_init_socket(loop_uv(loop_current()), &self->poll, self->socket);
    uv_poll_start(&self->poll, UV_READABLE, accept_some);
}

/* Under a low limit, an eighth is less than the process already uses. */
static void keep_descriptors_spare(http_server *self) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    int lowest_free = fcntl(self->socket, F_DUPFD_CLOEXEC, 0);
    if (lowest_free < 0)
        return;
    close(lowest_free);
    rlim_t unused = files.rlim_cur - (rlim_t)lowest_free;
    rlim_t most =
        unused > 2 * (rlim_t)SPARE_DESCRIPTORS ? unused - SPARE_DESCRIPTORS : (unused + 1) / 2;
    if (most < self->service.limits.connections)
        self->service.limits.connections = most;
}

void http_server_start(http_server *self, loop *const *loops, size_t loop_count,
                       http_handler *handler, void *context) {
    keep_descriptors_spare(self);
    self->service.handler = handler;
    self->service.context = context;
    self->workers = alloc_zeroed(loop_count, sizeof *self->workers);
    self->worker_count = loop_count;
    for (size_t i = 0; i < loop_count; i++) {
        self->workers[i].service = &self->service;
        self->workers[i].loop = loops[i];
        list_init(&self->workers[i].connections);
    }
    self->start.run = start_accepting;
    loop_post(loops[0], &self->start);
}

/* Stopping. */

static void stop_workers(uv_handle_t *poll) {
    http_server *self = CONTAINER_OF(poll, http_server, poll);
    close(self->socket);
    for (size_t i = 0; i < self->worker_count; i++)
        http_worker_stop(&self->workers[i], self->grace_ms);
}

static void stop_accepting(job *stop) {
    http_server *self = CONTAINER_OF(stop, http_server, stop);
    timer_cancel(&self->rest);
    uv_close((uv_handle_t *)&self->poll, stop_workers);
}

void http_server_stop(http_server *self, int64_t grace_ms) {
    if (!self)
        return;
    self->grace_ms = grace_ms;
    self->stop.run = stop_accepting;
    if (self->workers)
        loop_post(self->workers[0].loop, &self->stop);
    else
        close(self->socket);
    for (size_t i = 0; i < self->worker_count; i++)
        latch_wait(&self->workers[i].stopped);

    SSL_CTX_free(self->tls);
    pthread_mutex_destroy(&self->lock);
    alloc_free(self->workers);
    alloc_free(self);
}
