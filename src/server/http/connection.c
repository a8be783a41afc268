/* A connection from its handshake to its end, and the worker that holds it. */
#include "http/internal.h"

#include "alloc.h"
#include "clock.h"
#include "log.h"

#include <openssl/ssl.h>
#include <stdio.h>

enum {
    BATCHES_PER_TURN = 4, /* then the loop's other connections have theirs */
    LARGEST_KEPT_BATCH = 4 * CHANNEL_BATCH_SIZE,

    /* Closing a socket that the client still writes to resets it, and may destroy the response. */
    LINGER_MS = 5000,
    STOPPING_LINGER_MS = 250,
};

static int64_t now_ms(const connection *self) {
    return (int64_t)uv_now(loop_uv(self->worker->loop));
}

void connection_wind_up(connection *self) {
    if (!self->protocol) {
        connection_hang_up(self);
    } else if (!self->is_finishing) {
        self->protocol->wind_up(self);
        connection_flush(self);
    }
}

/* Deadlines. They move with every request, so the alarm is left to ring early and be set again. */

static void ring(timer *alarm);

static void set_alarm(connection *self) {
    self->alarm_ms = self->deadline_ms;
    timer_set(&self->alarm, self->deadline_ms - now_ms(self), ring);
}

static void ring(timer *alarm) {
    connection *self = CONTAINER_OF(alarm, connection, alarm);
    self->alarm_ms = 0;
    if (self->awaited == AWAIT_NOTHING)
        return;
    if (now_ms(self) < self->deadline_ms) {
        set_alarm(self);
    } else if (self->awaited == AWAIT_REQUEST) {
        connection_await(self, AWAIT_LAST_READ);
        connection_wind_up(self);
    } else {
        connection_hang_up(self);
    }
}

static int64_t time_allowed_ms(const connection *self) {
    const http_limits *limits = &self->worker->service->limits;
    switch (self->awaited) {
    case AWAIT_HANDSHAKE:
        return limits->handshake_ms;
    case AWAIT_HEAD:
        return limits->head_ms;
    case AWAIT_HANG_UP:
        return self->linger_ms;
    default:
        return limits->idle_ms;
    }
}

void connection_await(connection *self, awaited what) {
    if (what == self->awaited || !self->channel)
        return;
    self->awaited = what;
    self->deadline_ms = now_ms(self) + time_allowed_ms(self);
    if (what != AWAIT_NOTHING && (self->alarm_ms == 0 || self->deadline_ms < self->alarm_ms))
        set_alarm(self);
}

/* Output and ending. */

void connection_flush(connection *self) {
    loop_at_turn_end(&self->turn);
}

void connection_flush_last(connection *self) {
    loop_last_in_turn(&self->turn);
}

void connection_finish(connection *self) {
    self->is_finishing = true;
    if (!channel_has_room(self->channel))
        connection_await(self, AWAIT_LAST_READ);
}

void connection_break_off(connection *self) {
    self->is_breaking_off = true;
}

static void detach_all(connection *self) {
    LIST_EACH(link, &self->exchanges) {
        exchange_detach(CONTAINER_OF(link, exchange, link));
    }
}

void connection_hang_up(connection *self) {
    channel_close(self->channel);
    self->channel = NULL;
    timer_cancel(&self->alarm);
    detach_all(self);
    connection_flush(self);
}

static void linger(connection *self) {
    channel_finish_sending(self->channel);
    channel_pause(self->channel, false);
    if (!channel_has_room(self->channel))
        connection_await(self, AWAIT_LAST_READ);
    else if (self->is_peer_finished)
        connection_hang_up(self);
    else
        connection_await(self, AWAIT_HANG_UP);
}

/* Returns whether there may be more. */
static bool send_batch(connection *self) {
    if (self->is_finishing || self->is_breaking_off || !channel_has_room(self->channel))
        return false;
    buffer *batch = &self->worker->batch;
    batch->length = 0;
    self->protocol->produce(self, batch);
    channel_send(self->channel, buffer_bytes(batch));
    bool is_full = batch_room(batch) == 0;
    if (batch->capacity > LARGEST_KEPT_BATCH)
        buffer_free(batch);
    return is_full;
}

static void flush(connection *self) {
    int batches = 0;
    while (batches < BATCHES_PER_TURN && send_batch(self))
        batches++;
    if (self->is_breaking_off)
        connection_hang_up(self);
    else if (self->is_finishing)
        linger(self);
    else if (batches == BATCHES_PER_TURN)
        connection_flush_last(self);
}

static void stop_if_empty(worker *self) {
    if (!self->is_stopping || !list_is_empty(&self->connections))
        return;
    timer_cancel(&self->grace);
    buffer_free(&self->batch);
    latch_open(&self->stopped);
}

static void destroy(connection *self) {
    worker *owner = self->worker;
    if (self->protocol)
        self->protocol->free(self);
    tls_peer_free(&self->peer);
    list_remove(&self->link);
    alloc_free(self);
    owner->connection_count--;
    stop_if_empty(owner);
}

static void take_turn(job *turn) {
    connection *self = CONTAINER_OF(turn, connection, turn);
    if (self->channel && self->protocol)
        flush(self);
    else if (!self->channel && self->exchange_count == 0)
        destroy(self);
}

/* The channel's events. */

static void handle_ready(void *owner) {
    connection *self = owner;
    const SSL *tls = channel_tls(self->channel);
    self->protocol = tls && tls_chose_http2(tls) ? &http2_protocol : &http1_protocol;
    connection_await(self, AWAIT_REQUEST);
    self->protocol->start(self);
}

static void handle_data(void *owner, bytes data) {
    connection *self = owner;
    if (!self->is_finishing)
        self->protocol->receive(self, data);
}

static void handle_room(void *owner) {
    connection_flush_last(owner);
}

static void handle_end(void *owner, lw_error *err) {
    connection *self = owner;
    self->is_peer_finished = true;
    if (err) {
        log_debug("connection failed", LOG_TEXT("peer", self->peer_address), LOG_CAUSE(err));
        lw_error_free(err);
        connection_hang_up(self);
        return;
    }
    if (!self->is_finishing)
        self->protocol->hang_up(self);
    connection_flush(self);
}

static void open_connection(job *turn) {
    static const channel_events events = {handle_ready, handle_data, handle_room, handle_end};
    connection *self = CONTAINER_OF(turn, connection, turn);
    turn->run = take_turn;
    list_append(&self->worker->connections, &self->link);

    lw_error *err =
        channel_open(&self->channel, loop_uv(self->worker->loop), self->socket, &events, self);
    if (err)
        SSL_free(self->tls);
    else
        err = channel_start_tls(self->channel, self->tls);
    self->tls = NULL;
    if (err)
        handle_end(self, err);
    else
        connection_await(self, AWAIT_HANDSHAKE);
}

/* The worker. */

void http_worker_adopt(worker *self, int socket, SSL *tls, const char *peer_address) {
    connection *adopted = ALLOC(connection);
    *adopted = (connection){.worker = self,
                            .turn.run = open_connection,
                            .socket = socket,
                            .tls = tls,
                            .linger_ms = LINGER_MS};
    list_init(&adopted->exchanges);
    snprintf(adopted->peer_address, sizeof adopted->peer_address, "%s", peer_address);
    self->connection_count++;
    loop_post(self->loop, &adopted->turn);
}

static void end_grace(timer *grace) {
    worker *self = CONTAINER_OF(grace, worker, grace);
    LIST_EACH(link, &self->connections) {
        connection_hang_up(CONTAINER_OF(link, connection, link));
    }
}

static void stop_connection(connection *self) {
    bool is_idle = self->awaited == AWAIT_REQUEST;
    self->linger_ms = is_idle ? 0 : STOPPING_LINGER_MS;
    if (self->awaited == AWAIT_HANG_UP)
        self->awaited = AWAIT_NOTHING; /* so that the next flush waits anew, and less */
    LIST_EACH(link, &self->exchanges) {
        exchange_resume(CONTAINER_OF(link, exchange, link)); /* to be wound up */
    }
    connection_wind_up(self);
    connection_flush(self);
}

static void begin_stopping(job *stop) {
    worker *self = CONTAINER_OF(stop, worker, stop);
    self->is_stopping = true;
    timer_set(&self->grace, self->grace_ms, end_grace);
    LIST_EACH(link, &self->connections) {
        connection *open = CONTAINER_OF(link, connection, link);
        if (open->channel)
            stop_connection(open);
    }
    stop_if_empty(self);
}

void http_worker_stop(worker *self, int64_t grace_ms) {
    self->grace_ms = grace_ms;
    self->stop.run = begin_stopping;
    loop_post(self->loop, &self->stop);
}
