/* Keep-alive is a small read, not an HTTP/2 ping. etcd hangs up on a client that pings more often
 * than every 5 s or with no stream open, and a ping says nothing of the leader. */
#include "store/etcd/link.h"

#include "clock.h"
#include "log.h"
#include "store/etcd/messages.h"
#include "store/etcd/version.h"

#include <openssl/ssl.h>
#include <stdio.h>

enum {
    GREETING_PATIENCE_MS = 2000,
    PAUSE_BETWEEN_ROUNDS_MS = 200,
    COMPLAINT_INTERVAL_MS = 10 * 1000,
    /* Silence is counted in ticks, so that a pause of this process is not held against etcd. */
    TICK_MS = 500,
    TICKS_BEFORE_HEARTBEAT = 1,
    MOST_SILENT_TICKS = 6,
};

static void set_gates(etcd_link *self) {
    gate_set(&self->connected, self->connection != NULL);
    gate_set(&self->trusted, self->connection && self->doubts == 0);
}

static void note_trouble(etcd_link *self, const etcd_endpoint *endpoint, const char *cause) {
    pthread_mutex_lock(&self->lock);
    snprintf(self->trouble, sizeof self->trouble, "%.80s: %.170s", endpoint->url, cause);
    pthread_mutex_unlock(&self->lock);
}

void etcd_link_move_on(etcd_link *self, const char *cause) {
    if (!self->connection)
        return;
    note_trouble(self, self->endpoint, cause);
    self->connection = NULL;
    set_gates(self);
    latch_open(&self->bell);
}

void etcd_link_doubt(etcd_link *self, bool is_in_doubt) {
    if (is_in_doubt)
        self->doubts++;
    else
        self->doubts--;
    set_gates(self);
}

static void rest(etcd_link *self, int64_t most_ms) {
    self->bell = (latch){0};
    if (!self->is_closing)
        latch_wait_for(&self->bell, most_ms);
}

static void note_member(etcd_link *self, const etcd_endpoint *endpoint, const etcd_answer *member) {
    char version[sizeof self->version];
    bytes text = member->status.version.data ? member->status.version : bytes_of("unknown");
    snprintf(version, sizeof version, "%.*s", (int)text.length, text.data);
    log_info("connected to etcd", LOG_TEXT("url", endpoint->url), LOG_TEXT("version", version));

    buffer faults = {0};
    if (!text_equal(version, self->version))
        etcd_describe_faults(&faults, version);
    if (faults.length > 0)
        log_warn("this version of etcd has known faults; upgrade it", LOG_TEXT("version", version),
                 LOG_TEXT("faults", buffer_text(&faults)));
    buffer_free(&faults);
    memcpy(self->version, version, sizeof version);

    if (self->cluster && member->cluster && member->cluster != self->cluster)
        log_warn("this member belongs to another etcd cluster than the last",
                 LOG_TEXT("url", endpoint->url));
    self->cluster = member->cluster;
}

/* Finds out whether a member can serve. It need not let this user see its status. */
static lw_error *greet(etcd_link *self, const etcd_endpoint *endpoint, grpc_connection *candidate) {
    grpc_call call = {.method = ETCD_STATUS};
    grpc_start(candidate, &call);
    latch_wait_for(&call.news, GREETING_PATIENCE_MS);
    grpc_cancel(&call, "it does not answer");

    etcd_answer member = {0};
    bytes message = {0};
    grpc_next_message(&message, &(bytes){call.inbox.data, call.whole});
    lw_error *err = NULL;
    if (call.status == GRPC_OK)
        err = etcd_read_status(&member, message);
    else if (!etcd_denies_access(&call))
        err = lw_error_new(LW_ERROR_CONNECTION, "%s", call.cause);
    if (!err && member.status.is_learner)
        err = lw_error_new(LW_ERROR_CONNECTION, "it is a learner");
    if (!err)
        note_member(self, endpoint, &member);
    buffer_free(&call.inbox);
    return err;
}

static void on_unusable(void *link, const char *cause) {
    etcd_link_move_on(link, cause);
}

static lw_error *connect_to_address(grpc_connection **out, etcd_link *self,
                                    const etcd_endpoint *endpoint, const struct addrinfo *address) {
    grpc_peer peer = {.authority = endpoint->authority, .on_unusable = on_unusable, .owner = self};
    lw_error *err = etcd_endpoint_secure(&peer.tls, endpoint, &self->options);
    if (!err)
        err = etcd_endpoint_dial(&peer.socket, address);
    if (err) {
        SSL_free(peer.tls);
        return err;
    }
    err = grpc_open(out, &peer);
    if (err)
        return err;
    err = greet(self, endpoint, *out);
    if (err) {
        grpc_release(*out, "");
        *out = NULL;
    }
    return err;
}

static bool is_tls_trouble(const char *trouble) {
    return strstr(trouble, "is not trusted") || strstr(trouble, "TLS failed") ||
           strstr(trouble, "TLS handshake failed");
}

static bool has_hung_up(const char *trouble) {
    return !is_tls_trouble(trouble) && !strstr(trouble, "refused") &&
           !strstr(trouble, "does not answer");
}

/* A member that expects plain text just hangs up on TLS, as does a proxy whose member is down. To
 * tell them apart it asks for the status, which gives nothing away. */
static bool speaks_plain_text(const etcd_endpoint *endpoint, const struct addrinfo *address) {
    grpc_peer peer = {.authority = endpoint->authority};
    grpc_connection *trial = NULL;
    grpc_call call = {.method = ETCD_STATUS};
    lw_error *err = etcd_endpoint_dial(&peer.socket, address);
    if (!err)
        err = grpc_open(&trial, &peer);
    if (!err) {
        grpc_start(trial, &call);
        latch_wait_for(&call.news, GREETING_PATIENCE_MS);
        grpc_release(trial, "");
    }
    lw_error_free(err);
    buffer_free(&call.inbox);
    return call.has_status;
}

static void complain(etcd_link *self) {
    int64_t now_ms = clock_monotonic_ms();
    if (self->complained_ms && now_ms - self->complained_ms < COMPLAINT_INTERVAL_MS)
        return;
    self->complained_ms = now_ms;
    log_warn("cannot use a member of etcd", LOG_TEXT("error", self->trouble));
}

/* NULL if it cannot be done. */
static grpc_connection *connect_to(etcd_link *self, const etcd_endpoint *endpoint) {
    grpc_connection *connection = NULL;
    struct addrinfo *addresses = NULL;
    lw_error *err = etcd_endpoint_resolve(&addresses, endpoint);
    for (const struct addrinfo *each = addresses; each && !connection; each = each->ai_next) {
        lw_error *failure = connect_to_address(&connection, self, endpoint, each);
        if (failure && endpoint->is_secure && self->connections == 0 &&
            has_hung_up(lw_error_message(failure)) && speaks_plain_text(endpoint, each)) {
            lw_error_free(failure);
            failure = lw_error_new(LW_ERROR_CONNECTION, "TLS failed: it expects http://");
        }
        /* Of a name's addresses, one that has a listener says more than one that has none. */
        if (!err || strstr(lw_error_message(err), "refused")) {
            lw_error_free(err);
            err = failure;
        } else {
            lw_error_free(failure);
        }
    }
    uv_freeaddrinfo(addresses);
    if (!connection) {
        note_trouble(self, endpoint, lw_error_message(err));
        complain(self);
    }
    lw_error_free(err);
    return connection;
}

/* Calls have waited out the silence already. Only another member is worth more of their time. */
static void leave_silent_member(etcd_link *self) {
    grpc_fail(self->connection, "it has stopped answering");
    if (self->endpoints.count > 1)
        return;
    gate_end_grace(&self->connected);
    gate_end_grace(&self->trusted);
}

/* Returns when the connection has been given up. */
static void keep_alive(etcd_link *self) {
    buffer request = {0};
    etcd_write_range(&request, &(etcd_range){ETCD_NUL, .is_local = true, .only_counts = true});
    grpc_call heartbeat = {.is_over = true};
    uint64_t received = 0;
    for (int silent_ticks = 0; self->connection && !self->is_closing;) {
        uint64_t received_before = received;
        received = grpc_bytes_received(self->connection);
        silent_ticks = received == received_before ? silent_ticks + 1 : 0;
        if (heartbeat.status == GRPC_UNAVAILABLE) {
            etcd_link_move_on(self, heartbeat.cause);
        } else if (silent_ticks >= MOST_SILENT_TICKS) {
            leave_silent_member(self);
        } else if (silent_ticks >= TICKS_BEFORE_HEARTBEAT && heartbeat.is_over) {
            buffer_free(&heartbeat.inbox);
            heartbeat = (grpc_call){ETCD_RANGE, buffer_bytes(&request)};
            grpc_start(self->connection, &heartbeat);
        }
        if (self->connection)
            rest(self, TICK_MS);
    }
    grpc_cancel(&heartbeat, "");
    buffer_free(&heartbeat.inbox);
    buffer_free(&request);
}

static void use_connection(etcd_link *self, const etcd_endpoint *endpoint,
                           grpc_connection *connection) {
    pthread_mutex_lock(&self->lock);
    self->endpoint = endpoint;
    pthread_mutex_unlock(&self->lock);
    self->connection = connection;
    self->connections++;
    self->complained_ms = 0;
    set_gates(self);

    keep_alive(self);
    etcd_link_move_on(self, "the store is closing");
    if (!self->is_closing)
        log_warn("left a member of etcd", LOG_TEXT("error", self->trouble));
    grpc_release(connection, self->trouble);
}

static void keep_connected(void *argument) {
    etcd_link *self = argument;
    size_t refusals = 0; /* in a row */
    for (size_t next = 0; !self->is_closing; next = (next + 1) % self->endpoints.count) {
        const etcd_endpoint *endpoint = &self->endpoints.items[next];
        grpc_connection *connection = connect_to(self, endpoint);
        refusals = !connection && is_tls_trouble(self->trouble) ? refusals + 1 : 0;
        self->is_shut_out = self->connections == 0 && refusals >= self->endpoints.count;
        if (self->is_shut_out)
            gate_end_grace(&self->trusted);
        if (connection)
            use_connection(self, endpoint, connection);
        if (next + 1 == self->endpoints.count)
            rest(self, PAUSE_BETWEEN_ROUNDS_MS);
    }
}

/* A file that is wrong from the start is a mistake to report, not an outage to sit out. */
static lw_error *check_files(const etcd_link *self) {
    lw_error *err = NULL;
    for (size_t i = 0; i < self->endpoints.count && !err; i++) {
        SSL *tls = NULL;
        err = etcd_endpoint_secure(&tls, &self->endpoints.items[i], &self->options);
        SSL_free(tls);
    }
    return err;
}

lw_error *etcd_link_open(etcd_link *self, const etcd_options *options) {
    self->options = *options;
    gate_init(&self->connected);
    gate_init(&self->trusted);
    pthread_mutex_init(&self->lock, NULL);
    snprintf(self->trouble, sizeof self->trouble, "no member has answered yet");

    lw_error *err = etcd_endpoints_parse(&self->endpoints, &self->strings, options);
    if (!err)
        err = check_files(self);
    if (!err)
        err = loop_start(&self->loop, "etcd");
    if (!err)
        task_spawn(self->loop, keep_connected, self);
    return err;
}

static void begin_closing(job *work) {
    etcd_link *self = CONTAINER_OF(work, etcd_link, close);
    self->is_closing = true;
    latch_open(&self->bell);
}

void etcd_link_close(etcd_link *self) {
    if (self->loop) {
        self->close.run = begin_closing;
        loop_post(self->loop, &self->close);
        loop_finish(self->loop);
    }
    pthread_mutex_destroy(&self->lock);
    gate_destroy(&self->trusted);
    gate_destroy(&self->connected);
    arena_free(&self->strings);
}
