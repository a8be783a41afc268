/* From a host's name to a connected socket.
 *
 * getaddrinfo() cannot be interrupted, so it runs on a thread of its own that nobody waits for. The
 * dial is freed by the last to let go: that thread, or one of the handles. */
#include "transport/internal.h"

#include "alloc.h"
#include "clock.h"
#include "errors.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* How long an address has to itself before the next is tried beside it (RFC 8305). */
    HEAD_START_MS = 300,
    MOST_ATTEMPTS = 8,
    KEEP_ALIVE_PROBES = 3,
    MOST_KEEP_ALIVE_SECONDS = 3600,
};

typedef struct attempt {
    uv_poll_t poll;
    int socket;
    bool is_open;
} attempt;

typedef struct dial {
    atomic_int references;
    host_port target;
    thread resolver;

    pthread_mutex_t mutex; /* between the resolving thread and the loop */
    bool is_over;
    int lookup_status;
    struct addrinfo *addresses;

    connection *connection;
    uv_async_t resolved;
    uv_timer_t head_start;
    const struct addrinfo *next;
    attempt attempts[MOST_ATTEMPTS];
    size_t attempt_count;
    size_t open_count;
    int first_failure;
} dial;

static void unref(dial *self) {
    if (atomic_fetch_sub(&self->references, 1) != 1)
        return;
    if (self->addresses)
        freeaddrinfo(self->addresses);
    pthread_mutex_destroy(&self->mutex);
    alloc_free(self);
}

static void hold_for(dial *self, void *handle) {
    ((uv_handle_t *)handle)->data = self;
    self->references++;
}

static void let_go(uv_handle_t *handle) {
    unref(handle->data);
}

/* The socket is the caller's from here on. */
static int end_attempt(dial *self, attempt *ended) {
    ended->is_open = false;
    self->open_count--;
    uv_close((uv_handle_t *)&ended->poll, let_go);
    return ended->socket;
}

void dial_free(dial *self) {
    if (!self)
        return;
    pthread_mutex_lock(&self->mutex);
    self->is_over = true;
    pthread_mutex_unlock(&self->mutex);
    for (size_t i = 0; i < self->attempt_count; i++) {
        if (self->attempts[i].is_open)
            close(end_attempt(self, &self->attempts[i]));
    }
    uv_close((uv_handle_t *)&self->resolved, let_go);
    uv_close((uv_handle_t *)&self->head_start, let_go);
}

static void set_option(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

/* Keep-alive is all the health check that HTTP/1.1 can have. */
static void tune(int socket, int64_t health_check_ms) {
    int64_t seconds = health_check_ms / MILLISECONDS_PER_SECOND;
    int idle = seconds < 1                         ? 1
               : seconds > MOST_KEEP_ALIVE_SECONDS ? MOST_KEEP_ALIVE_SECONDS
                                                   : (int)seconds;
    int interval = idle / 2 / KEEP_ALIVE_PROBES;
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, idle);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval < 1 ? 1 : interval);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, KEEP_ALIVE_PROBES);
}

static void note_failure(dial *self, int failure) {
    if (!self->first_failure)
        self->first_failure = failure;
}

static void try_next(uv_timer_t *head_start);

static void handle_outcome(uv_poll_t *poll, int status, int events) {
    (void)events;
    dial *self = poll->data;
    int socket = end_attempt(self, CONTAINER_OF(poll, attempt, poll));
    int failure = 0;
    socklen_t size = sizeof failure;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &size);
    if (!failure && status == 0) {
        tune(socket, self->connection->transport->health_check_ms);
        connection_use_socket(self->connection, socket);
        return;
    }
    close(socket);
    note_failure(self, failure ? failure : ECONNRESET);
    try_next(&self->head_start);
}

/* Returns 0 or an errno. */
static int begin_attempt(dial *self, const struct addrinfo *address) {
    attempt *next = &self->attempts[self->attempt_count];
    next->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (next->socket < 0)
        return errno;
    int failure = connect(next->socket, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (!failure || failure == EINPROGRESS)
        failure = -uv_poll_init_socket(self->resolved.loop, &next->poll, next->socket);
    if (failure) {
        close(next->socket);
        return failure;
    }
    hold_for(self, &next->poll);
    uv_poll_start(&next->poll, UV_WRITABLE, handle_outcome);
    next->is_open = true;
    self->attempt_count++;
    self->open_count++;
    return 0;
}

static void try_next(uv_timer_t *head_start) {
    dial *self = head_start->data;
    while (self->next && self->attempt_count < MOST_ATTEMPTS) {
        int failure = begin_attempt(self, self->next);
        self->next = self->next->ai_next;
        if (!failure) {
            uv_timer_start(head_start, try_next, HEAD_START_MS, 0);
            return;
        }
        note_failure(self, failure);
    }
    if (self->open_count == 0)
        connection_close(self->connection, lw_error_new(LW_ERROR_CONNECTION, "%s",
                                                        uv_strerror(-self->first_failure)));
}

static void use_addresses(uv_async_t *resolved) {
    dial *self = resolved->data;
    pthread_mutex_lock(&self->mutex);
    int status = self->lookup_status;
    self->next = self->addresses;
    pthread_mutex_unlock(&self->mutex);
    if (status == 0)
        try_next(&self->head_start);
    else
        connection_close(self->connection,
                         lw_error_new(LW_ERROR_CONNECTION, "cannot resolve %s: %s",
                                      self->target.host, gai_strerror(status)));
}

static int look_up(struct addrinfo **out, const host_port *target, int flags) {
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%hu", (unsigned short)target->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV};
    return getaddrinfo(target->host, port, &hints, out);
}

static void resolve(void *argument) {
    dial *self = argument;
    struct addrinfo *addresses = NULL;
    int status = look_up(&addresses, &self->target, 0);
    pthread_mutex_lock(&self->mutex);
    self->lookup_status = status;
    self->addresses = addresses;
    if (!self->is_over)
        uv_async_send(&self->resolved);
    pthread_mutex_unlock(&self->mutex);
    unref(self);
}

static void start_resolving(dial *self) {
    self->references++;
    lw_error *err = thread_start(&self->resolver, "lw-resolve", resolve, self);
    if (err) {
        self->references--;
        connection_close(self->connection, err);
    } else {
        pthread_detach(self->resolver.id);
    }
}

void dial_start(connection *owner) {
    transport *transport = owner->transport;
    const config *config = transport->config;
    dial *self = ALLOC(dial);
    int failure = self ? -uv_async_init(&transport->loop, &self->resolved, use_addresses) : 0;
    if (!self || failure) {
        alloc_free(self);
        connection_close(owner, failure ? error_from_errno(failure, "cannot dial")
                                        : error_out_of_memory());
        return;
    }
    uv_timer_init(&transport->loop, &self->head_start);
    hold_for(self, &self->resolved);
    hold_for(self, &self->head_start);
    pthread_mutex_init(&self->mutex, NULL);
    self->target = config->proxy.scheme ? config->proxy.address : config->server.address;
    self->connection = owner;
    owner->dial = self;

    if (look_up(&self->addresses, &self->target, AI_NUMERICHOST) == 0)
        use_addresses(&self->resolved);
    else
        start_resolving(self);
}
