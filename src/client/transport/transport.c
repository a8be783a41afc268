/* The I/O thread, and the choice of a connection for each exchange. Events only note what is to be
 * done; once a turn, before the loop sleeps, connections send and callers are woken. */
#include "transport/internal.h"

#include "alloc.h"
#include "errors.h"

#include <openssl/ssl.h>

enum {
    MOST_DIALS_AT_ONCE = 16
};

#define CONNECTION_OF(link) CONTAINER_OF(link, connection, in_transport)
#define EXCHANGE_OF(link, member) CONTAINER_OF(link, exchange, member)

void transport_fail_waiting(transport *self, lw_error *err) {
    LIST_EACH(link, &self->waiting)
        exchange_finish(EXCHANGE_OF(link, in_line), error_copy(err));
    lw_error_free(err);
}

static connection *find_room(transport *self) {
    LIST_EACH(link, &self->connections) {
        connection *candidate = CONNECTION_OF(link);
        if (candidate->is_ready && !candidate->is_retired &&
            candidate->protocol->has_room(candidate))
            return candidate;
    }
    return NULL;
}

static void start_exchange(connection *carrier, exchange *next) {
    if (!exchange_mark_sent(next)) {
        exchange_finish(next, NULL);
        return;
    }
    list_remove(&next->in_line);
    list_append(&carrier->exchanges, &next->in_line);
    carrier->exchange_count++;
    carrier->has_served = true;
    next->connection = carrier;
    carrier->protocol->start(carrier, next);
}

/* One HTTP/2 connection will take all that wait; with HTTP/1.1 each needs its own. */
static void dial_for_waiting(transport *self) {
    int most = self->expects_http1 ? MOST_DIALS_AT_ONCE : 1;
    int wanted = 0;
    for (list *link = self->waiting.next; link != &self->waiting && wanted < most;
         link = link->next)
        wanted++;
    LIST_EACH(link, &self->connections)
        wanted -= !CONNECTION_OF(link)->is_ready && !CONNECTION_OF(link)->is_retired;
    for (; wanted > 0 && !list_is_empty(&self->waiting); wanted--)
        connection_open(self);
}

static void dispatch(transport *self) {
    while (!list_is_empty(&self->waiting)) {
        connection *carrier = find_room(self);
        if (!carrier) {
            dial_for_waiting(self);
            return;
        }
        start_exchange(carrier, EXCHANGE_OF(self->waiting.next, in_line));
    }
}

static void flush(connection *self) {
    if (self->is_retired && self->exchange_count == 0)
        connection_close(self, NULL);
    else if (self->protocol && self->protocol->flush)
        self->protocol->flush(self);
}

static void end_turn(uv_prepare_t *handle) {
    transport *self = CONTAINER_OF(handle, transport, before_sleep);
    do {
        self->needs_dispatch = false;
        dispatch(self);
        LIST_EACH(link, &self->connections)
            flush(CONNECTION_OF(link));
    } while (self->needs_dispatch);

    if (list_is_empty(&self->news))
        return;
    list due;
    list_init(&due);
    pthread_mutex_lock(&self->mutex);
    for (list *link = list_pop(&self->news); link; link = list_pop(&self->news))
        condition_signal_later(&EXCHANGE_OF(link, in_news)->changed, &due);
    unlock_and_wake(&self->mutex, &due);
}

static void attend(transport *self, exchange *caller, bool is_released, size_t taken) {
    connection *carrier = caller->connection;
    if (carrier && is_released)
        carrier->protocol->cancel(carrier, caller);
    else if (carrier)
        carrier->protocol->resume(carrier, caller, taken);
    else if (is_released)
        exchange_finish(caller, NULL);
    else
        list_append(&self->waiting, &caller->in_line);
}

static void adopt_tls(transport *self) {
    SSL_CTX_free(self->tls);
    self->tls = self->next_tls;
    self->next_tls = NULL;
    LIST_EACH(link, &self->connections)
        CONNECTION_OF(link)->is_retired = true;
}

static void close_handles(transport *self) {
    uv_close((uv_handle_t *)&self->wake_up, NULL);
    uv_close((uv_handle_t *)&self->before_sleep, NULL);
}

static void read_inbox(uv_async_t *handle) {
    transport *self = CONTAINER_OF(handle, transport, wake_up);
    pthread_mutex_lock(&self->mutex);
    for (list *link = list_pop(&self->inbox); link; link = list_pop(&self->inbox)) {
        exchange *caller = EXCHANGE_OF(link, in_inbox);
        bool is_released = caller->is_released;
        size_t taken = caller->taken;
        caller->taken = 0;
        pthread_mutex_unlock(&self->mutex);
        attend(self, caller, is_released, taken);
        pthread_mutex_lock(&self->mutex);
    }
    if (self->next_tls)
        adopt_tls(self);
    bool is_stopping = self->is_stopping;
    pthread_mutex_unlock(&self->mutex);

    if (!is_stopping)
        return;
    LIST_EACH(link, &self->connections)
        connection_close(CONNECTION_OF(link), NULL);
    close_handles(self);
}

static void run_loop(void *argument) {
    transport *self = argument;
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_loop_close(&self->loop);
}

static lw_error *start(transport *self) {
    int failure = -uv_loop_init(&self->loop);
    if (!failure && (failure = -uv_async_init(&self->loop, &self->wake_up, read_inbox)))
        uv_loop_close(&self->loop);
    if (failure)
        return error_from_errno(failure, "cannot make an event loop");

    uv_prepare_init(&self->loop, &self->before_sleep);
    uv_prepare_start(&self->before_sleep, end_turn);
    lw_error *err = thread_start(&self->io_thread, "lw-io", run_loop, self);
    if (err) {
        close_handles(self);
        run_loop(self);
    }
    return err;
}

static void destroy(transport *self) {
    SSL_CTX_free(self->tls);
    SSL_CTX_free(self->next_tls);
    buffer_free(&self->output);
    pthread_mutex_destroy(&self->mutex);
    alloc_free(self);
}

lw_error *transport_new(transport **out, const config *config, int64_t health_check_ms) {
    transport *self = ALLOC(transport);
    if (!self)
        return error_out_of_memory();
    self->config = config;
    self->health_check_ms = health_check_ms;
    pthread_mutex_init(&self->mutex, NULL);
    list_init(&self->inbox);
    list_init(&self->waiting);
    list_init(&self->news);
    list_init(&self->connections);

    lw_error *err = start(self);
    if (err)
        destroy(self);
    else
        *out = self;
    return err;
}

void transport_set_tls(transport *self, SSL_CTX *settings) {
    SSL_CTX_up_ref(settings);
    pthread_mutex_lock(&self->mutex);
    SSL_CTX_free(self->next_tls);
    self->next_tls = settings;
    pthread_mutex_unlock(&self->mutex);
}

void transport_free(transport *self) {
    if (!self)
        return;
    pthread_mutex_lock(&self->mutex);
    self->is_stopping = true;
    uv_async_send(&self->wake_up); /* under the lock, or the handle could be closed by now */
    pthread_mutex_unlock(&self->mutex);
    thread_join(&self->io_thread);
    destroy(self);
}
