/* An exchange from both sides. Whichever lets go of it last frees it: the caller with
 * exchange_release(), or the I/O thread with exchange_finish(). */
#include "transport/internal.h"

#include "alloc.h"
#include "errors.h"

enum {
    /* A watch that waits keeps no larger buffer for longer than this. */
    MOST_IDLE_CAPACITY = 32 * 1024,
    SHRINK_INTERVAL_MS = 1000,
};

static void lock(exchange *self) {
    pthread_mutex_lock(&self->transport->mutex);
}

static void unlock(exchange *self) {
    pthread_mutex_unlock(&self->transport->mutex);
}

static void destroy(exchange *self) {
    lw_error_free(self->failure);
    buffer_free(&self->received);
    arena_free(&self->arena);
    alloc_free(self);
}

/* The caller's side. */

exchange *exchange_new(transport *transport) {
    exchange *self = ALLOC(exchange);
    if (!self)
        return NULL;
    self->transport = transport;
    self->is_finished = true; /* until the I/O thread has it */
    condition_init(&self->changed);
    return self;
}

static void unlock_and_call_io_thread(exchange *self) {
    transport *transport = self->transport;
    if (!list_is_linked(&self->in_inbox))
        list_append(&transport->inbox, &self->in_inbox);
    unlock(self);
    uv_async_send(&transport->wake_up);
}

/* A server that accepts a request may begin to answer while it still reads the body. */
static bool is_answered(const exchange *self) {
    return self->has_head &&
           (self->body_sent == self->body.length || self->status >= HTTP_MULTIPLE_CHOICES);
}

lw_error *exchange_run(exchange_progress *progress, lw_context *ctx, exchange *self) {
    lock(self);
    self->is_finished = false;
    unlock_and_call_io_thread(self);

    lock(self);
    while (!self->is_finished && !is_answered(self) && !lw_context_is_done(ctx))
        condition_wait(&self->changed, &self->transport->mutex, ctx, LW_FOREVER);
    self->is_body_withdrawn = true;
    *progress = self->progress;
    lw_error *err = NULL;
    if (!is_answered(self) && !(self->is_finished && self->has_head))
        err = self->is_finished ? error_copy(self->failure) : lw_context_error(ctx);
    unlock(self);
    return err;
}

static bool is_oversized(const buffer *space) {
    return space->length == 0 && space->capacity > MOST_IDLE_CAPACITY && !space->failed;
}

/* Not at every wait, or a busy watch would be growing its buffers all the time. Returns when to
 * call again. */
static int64_t shrink_when_due(buffer *out, exchange *self) {
    if (!is_oversized(out) && !is_oversized(&self->received))
        return LW_FOREVER;
    if (library_now_ms() < self->shrink_at)
        return self->shrink_at;
    if (is_oversized(out))
        buffer_free(out);
    if (is_oversized(&self->received))
        buffer_free(&self->received);
    self->shrink_at = library_deadline_after(SHRINK_INTERVAL_MS);
    return LW_FOREVER;
}

static lw_error *await_body(buffer *out, lw_context *ctx, exchange *self, int64_t deadline) {
    while (self->received.length == 0 && !self->is_finished) {
        if (lw_context_is_done(ctx))
            return lw_context_error(ctx);
        if (deadline != LW_FOREVER && library_now_ms() >= deadline)
            return lw_error_new(LW_ERROR_CONNECTION, "the server has gone silent");
        int64_t shrink_at = shrink_when_due(out, self);
        condition_wait(&self->changed, &self->transport->mutex, ctx,
                       shrink_at < deadline ? shrink_at : deadline);
    }
    return self->received.length == 0 ? error_copy(self->failure) : NULL;
}

lw_error *exchange_take(buffer *out, lw_context *ctx, exchange *self, int64_t deadline) {
    lock(self);
    lw_error *err = await_body(out, ctx, self, deadline);
    self->taken += self->received.length;
    if (out->length == 0 && !self->received.failed) {
        buffer spare = *out;
        *out = self->received;
        self->received = spare;
    } else {
        buffer_append(out, self->received.data, self->received.length);
        self->received.length = 0;
    }

    if (self->taken >= RECEIVE_WINDOW / 4 && !self->is_finished)
        unlock_and_call_io_thread(self);
    else
        unlock(self);
    return !err && out->failed ? error_out_of_memory() : err;
}

void exchange_release(exchange *self) {
    if (!self)
        return;
    lock(self);
    self->is_released = true;
    if (self->is_finished) {
        unlock(self);
        destroy(self);
    } else {
        unlock_and_call_io_thread(self);
    }
}

/* The I/O thread's side. */

static void add_to_news(exchange *self) {
    if (!list_is_linked(&self->in_news))
        list_append(&self->transport->news, &self->in_news);
}

bool exchange_mark_sent(exchange *self) {
    lock(self);
    bool is_wanted = !self->is_body_withdrawn;
    if (is_wanted)
        self->progress = EXCHANGE_SENT;
    unlock(self);
    return is_wanted;
}

void exchange_mark_refused(exchange *self) {
    lock(self);
    self->progress = EXCHANGE_REFUSED;
    unlock(self);
}

size_t exchange_read_body(exchange *self, char *out, size_t room) {
    lock(self);
    size_t rest = self->is_body_withdrawn ? 0 : self->body.length - self->body_sent;
    size_t count = rest < room ? rest : room;
    if (count > 0)
        memcpy(out, self->body.data + self->body_sent, count);
    self->body_sent += count;
    unlock(self);
    if (self->has_head)
        add_to_news(self);
    return count;
}

void exchange_deliver_head(exchange *self) {
    lock(self);
    self->has_head = true;
    unlock(self);
    add_to_news(self);
}

size_t exchange_deliver_body(exchange *self, bytes data) {
    lock(self);
    buffer_append(&self->received, data.data, data.length);
    size_t waiting = self->received.failed ? 0 : self->received.length;
    unlock(self);
    add_to_news(self);
    return waiting;
}

void exchange_finish(exchange *self, lw_error *err) {
    if (self->connection)
        self->connection->exchange_count--;
    list_remove(&self->in_line);
    list_remove(&self->in_news);
    transport *transport = self->transport;
    transport->needs_dispatch = true;

    list due;
    list_init(&due);
    pthread_mutex_lock(&transport->mutex);
    list_remove(&self->in_inbox);
    self->failure = err;
    self->is_finished = true;
    bool is_released = self->is_released;
    condition_signal_later(&self->changed, &due);
    unlock_and_wake(&transport->mutex, &due);
    if (is_released)
        destroy(self);
}
