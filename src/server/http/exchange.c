/* An exchange has up to three owners: its protocol until it detaches, its handler until it returns,
 * and its source until it is closed. The last to let go frees it. */
#include "http/internal.h"

#include "alloc.h"
#include "clock.h"
#include "compose.h"
#include "errors.h"

#include <strings.h>
#include <time.h>

enum {
    FIRST_HEADER_CAPACITY = 12,
    LARGEST_SMALL_HOLDING = 256 * 1024,
    SMALL_HOLDINGS_FACTOR = 2,
};

static const protocol *protocol_of(const exchange *self) {
    return self->connection->protocol;
}

static void tell_protocol(exchange *self, void (*hook)(exchange *self)) {
    if (self->is_detached)
        return;
    if (hook)
        hook(self);
    connection_flush(self->connection);
}

void header_list_add(header_list *self, arena *arena, const char *name, const char *value) {
    if (self->count == self->capacity) {
        self->capacity = self->items ? self->capacity * 2 : FIRST_HEADER_CAPACITY;
        http_header *items = arena_alloc(arena, self->capacity * sizeof *items);
        if (self->items)
            memcpy(items, self->items, self->count * sizeof *items);
        self->items = items;
    }
    self->items[self->count++] = (http_header){name, value};
}

/* Small holdings are counted apart, so that large ones cannot crowd them out. */
static bool is_holding_little(const exchange *self) {
    return self->held_bytes <= LARGEST_SMALL_HOLDING;
}

static atomic_size_t *holdings_like(const exchange *self) {
    service *shared = self->connection->worker->service;
    return is_holding_little(self) ? &shared->small_holdings : &shared->large_holdings;
}

static void set_holding(exchange *self, size_t size) {
    if (self->held_bytes > 0)
        *holdings_like(self) -= self->held_bytes;
    self->held_bytes = size;
    if (size > 0)
        *holdings_like(self) += size;
}

/* Its life. */

static void free_if_unowned(exchange *self) {
    if (!self->is_detached || self->is_in_handler || self->source)
        return;
    connection *owner = self->connection;
    set_holding(self, 0);
    list_remove(&self->link);
    list_remove(&self->chore.link);
    buffer_free(&self->received);
    buffer_free(&self->piece);
    buffer_free(&self->output);
    lw_error_free(self->body_failure);
    arena_free(&self->arena);
    alloc_free(self);
    owner->exchange_count--;
    if (!owner->channel)
        connection_flush(owner);
}

static void do_chore(job *chore) {
    exchange *self = CONTAINER_OF(chore, exchange, chore);
    if (!self->is_detached) {
        exchange_resume(self);
        return;
    }
    self->source->close(self->source);
    self->source = NULL;
    free_if_unowned(self);
}

exchange *exchange_open(connection *owner) {
    exchange *self = alloc_bytes(sizeof *self);
    *self = (exchange){.connection = owner, .chore.run = do_chore, .declared_length = -1};
    list_append(&owner->exchanges, &self->link);
    owner->exchange_count++;
    return self;
}

void exchange_detach(exchange *self) {
    if (self->is_detached)
        return;
    self->is_detached = true;
    list_remove(&self->resumption);
    if (!self->is_body_complete)
        exchange_end_body(self, error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                                                "the request ended before its body did"));
    if (self->source)
        loop_at_turn_end(&self->chore);
    free_if_unowned(self);
}

static void run_handler(void *argument) {
    exchange *self = argument;
    service *shared = self->connection->worker->service;
    shared->handler(self, shared->context);
    shared->running_handlers--;
    self->is_in_handler = false;
    free_if_unowned(self);
}

/* Takes /path?query, with or without a scheme and a host before it. */
static bool read_target(exchange *self, const char *target) {
    if (strncasecmp(target, "https://", 8) == 0 || strncasecmp(target, "http://", 7) == 0) {
        const char *host = strchr(target, '/') + 2;
        target = host + strcspn(host, "/?");
    } else if (*target != '/') {
        return false;
    }
    size_t length = strcspn(target, "?");
    self->request.path = length > 0 ? arena_copy(&self->arena, target, length) : "/";
    self->request.query = target[length] ? target + length + 1 : "";
    return true;
}

void exchange_start(exchange *self, const char *target) {
    connection *owner = self->connection;
    service *shared = owner->worker->service;
    const SSL *tls = channel_tls(owner->channel);
    const char *expectation = exchange_header(self, "expect");
    if (!tls) {
        exchange_refuse(self, HTTP_BAD_REQUEST,
                        "this port speaks HTTPS: use https:// instead of http://");
    } else if (!read_target(self, target)) {
        exchange_refuse(self, HTTP_BAD_REQUEST, "the request's target is not a path");
    } else if (expectation && strcasecmp(expectation, "100-continue") != 0) {
        exchange_refuse(self, HTTP_EXPECTATION_FAILED,
                        "the only expectation supported is 100-continue");
    } else if (shared->running_handlers >= shared->limits.handlers) {
        exchange_add_header(self, "retry-after", "1");
        exchange_refuse(self, HTTP_TOO_MANY_REQUESTS,
                        "too many requests are in progress; try again later");
    } else {
        self->expects_invitation = expectation != NULL;
        self->request.peer_address = owner->peer_address;
        tls_peer_identify(&owner->peer, tls, clock_unix_us(), &self->request);
        self->is_in_handler = true;
        shared->running_handlers++;
        task_spawn(owner->worker->loop, run_handler, self);
    }
}

/* The request. */

const http_request *exchange_request(const exchange *self) {
    return &self->request;
}

const char *exchange_header(const exchange *self, const char *name) {
    return http_find_header(self->request.headers, self->request.header_count, name);
}

arena *exchange_arena(exchange *self) {
    return &self->arena;
}

static void wake_reader(exchange *self) {
    if (self->reader)
        latch_open(self->reader);
    self->reader = NULL;
}

void exchange_receive_body(exchange *self, bytes data) {
    buffer_append(&self->received, data.data, data.length);
    wake_reader(self);
}

void exchange_end_body(exchange *self, lw_error *failure) {
    self->is_body_complete = !failure;
    lw_error_free(self->body_failure);
    self->body_failure = failure;
    wake_reader(self);
}

static lw_error *await_body(exchange *self, int64_t timeout_ms) {
    if (self->expects_invitation && !self->is_body_complete && self->status == 0)
        tell_protocol(self, protocol_of(self)->invite_body);
    self->expects_invitation = false;

    if (self->received.length == 0 && !self->is_body_complete && !self->body_failure) {
        latch arrival = {0};
        self->reader = &arrival;
        bool has_arrived = latch_wait_for(&arrival, timeout_ms);
        self->reader = NULL;
        if (!has_arrived)
            return error_with_code(HTTP_REQUEST_TIMEOUT, LW_ERROR_TIMEOUT,
                                   "the request's body came too slowly");
    }
    return error_copy(self->body_failure);
}

/* Moves what has arrived to the end of `piece`, which lets the client send as much again. */
static void take_received(exchange *self) {
    size_t length = self->received.length;
    if (self->piece.length == 0) {
        buffer_free(&self->piece);
        self->piece = self->received;
        self->received = (buffer){0};
    } else {
        buffer_append(&self->piece, self->received.data, length);
        buffer_free(&self->received);
    }
    if (!self->is_detached && length > 0)
        protocol_of(self)->acknowledge_body(self, length);
}

static int64_t body_timeout_ms(const exchange *self) {
    return self->connection->worker->service->limits.body_ms;
}

lw_error *exchange_read_piece(bytes *out, exchange *self) {
    self->piece.length = 0;
    lw_error *err = await_body(self, body_timeout_ms(self));
    if (!err)
        take_received(self);
    *out = (bytes){buffer_text(&self->piece), self->piece.length};
    return err;
}

lw_error *exchange_check_holdings(exchange *self) {
    const service *shared = self->connection->worker->service;
    size_t most = shared->limits.body_bytes * (is_holding_little(self) ? SMALL_HOLDINGS_FACTOR : 1);
    size_t all = *holdings_like(self);
    if (all <= most || all == self->held_bytes)
        return NULL;
    set_holding(self, 0); /* at once, or those that arrive with it would be refused too */
    exchange_add_header(self, "retry-after", "1");
    return error_with_code(HTTP_TOO_MANY_REQUESTS, LW_ERROR_TOO_MANY_REQUESTS,
                           "the bodies of the requests in progress take too much memory (the limit "
                           "is %zu bytes); try again later",
                           most);
}

void exchange_hold(exchange *self, size_t size) {
    set_holding(self, self->held_bytes + size);
}

/* A declared length is held at once, so that a refusal comes before the upload. */
static lw_error *hold_body(exchange *self) {
    size_t size = self->declared_length > 0 ? (size_t)self->declared_length : self->piece.length;
    if (size <= self->held_bytes)
        return NULL;
    set_holding(self, size);
    return exchange_check_holdings(self);
}

lw_error *exchange_read_whole(bytes *out, exchange *self, size_t most) {
    int64_t deadline_ms = clock_monotonic_ms() + body_timeout_ms(self);
    bool is_too_long = self->declared_length > 0 && (uint64_t)self->declared_length > most;
    while (!is_too_long && (self->received.length > 0 || !self->is_body_complete)) {
        lw_error *err = hold_body(self);
        if (!err)
            err = await_body(self, deadline_ms - clock_monotonic_ms());
        if (err)
            return err;
        take_received(self);
        is_too_long = self->piece.length > most;
    }
    if (is_too_long)
        return error_with_code(HTTP_TOO_LARGE, "RequestEntityTooLarge",
                               "Request entity too large: limit is %zu", most);
    *out = (bytes){buffer_text(&self->piece), self->piece.length};
    return hold_body(self);
}

/* The response. */

void exchange_make_last(exchange *self) {
    if (!self->is_detached)
        connection_wind_up(self->connection);
}

void exchange_add_header(exchange *self, const char *name, const char *value) {
    char *copy = arena_string(&self->arena, value ? value : "");
    size_t length = strlen(copy);
    http_blank_controls(copy, length);
    while (length > 0 && strchr(" \t", copy[length - 1])) /* HTTP/2 forbids blanks at the ends */
        copy[--length] = '\0';
    header_list_add(&self->headers, &self->arena, arena_string(&self->arena, name),
                    copy + strspn(copy, " \t"));
}

/* For a constant name, and a value that needs no cleaning. */
static void add_own_header(exchange *self, const char *name, const char *value) {
    header_list_add(&self->headers, &self->arena, name, arena_string(&self->arena, value));
}

static const char *current_date(worker *self) {
    time_t now = time(NULL);
    struct tm parts;
    if (now != self->date_second && gmtime_r(&now, &parts))
        (void)strftime(self->date, sizeof self->date, "%a, %d %b %Y %H:%M:%S GMT", &parts);
    self->date_second = now;
    return self->date;
}

static bool status_has_body(int status) {
    return status != HTTP_NO_CONTENT && status != HTTP_NOT_MODIFIED;
}

bool exchange_sends_body(const exchange *self) {
    return status_has_body(self->status) && !text_equal(self->request.method, "HEAD");
}

static void begin_response(exchange *self, int status, const char *content_type) {
    self->status = status;
    if (!text_is_empty(content_type))
        exchange_add_header(self, "content-type", content_type);
    add_own_header(self, "date", current_date(self->connection->worker));
    tell_protocol(self, protocol_of(self)->respond);
}

void exchange_respond(exchange *self, int status, const char *content_type, buffer *body) {
    if (body) {
        self->output = *body;
        *body = (buffer){0};
    }
    self->state = BODY_DONE;
    if (status_has_body(status))
        add_own_header(self, "content-length", text_of_integer((int64_t)self->output.length).text);
    begin_response(self, status, content_type);
}

void exchange_refuse(exchange *self, int status, const char *message) {
    buffer body = {0};
    buffer_printf(&body, "%s\n", message);
    exchange_respond(self, status, "text/plain; charset=utf-8", &body);
}

void exchange_stream(exchange *self, int status, const char *content_type, body_source *source) {
    self->source = source;
    self->state = BODY_MORE;
    begin_response(self, status, content_type);
    if (self->is_detached)
        loop_at_turn_end(&self->chore);
}

void exchange_resume(exchange *self) {
    if (self->state != BODY_WAIT)
        return;
    self->state = BODY_MORE;
    if (self->is_detached)
        return;
    if (protocol_of(self)->resume)
        protocol_of(self)->resume(self);
    connection_flush_last(self->connection);
}

/* An exchange with nothing to send holds no buffer. */
static void take_kept_output(buffer *out, exchange *self, size_t room) {
    size_t left = self->output.length - self->output_sent;
    size_t length = left < room ? left : room;
    buffer_append(out, self->output.data + self->output_sent, length);
    self->output_sent += length;
    if (length < left)
        return;
    buffer_free(&self->output);
    self->output_sent = 0;
}

static void ask_source(buffer *out, exchange *self, size_t enough) {
    if (self->connection->worker->is_stopping && !self->is_wound_up && self->source->wind_up) {
        self->is_wound_up = true;
        self->source->wind_up(self->source);
    }
    self->state = BODY_WAIT; /* so that a resume from inside the call shows */
    body_state next = self->source->fill(self->source, out, enough);
    if (next == BODY_WAIT && self->state == BODY_MORE)
        next = BODY_MORE;
    /* A source that stops short has worked for long enough: the rest of the loop goes first. */
    if (next == BODY_MORE && out->length < enough) {
        next = BODY_WAIT;
        loop_at_turn_end(&self->chore);
    }
    self->state = next;
}

/* The source writes straight into `out`. It is asked for less than fits, so that there is seldom a
 * surplus to keep. */
static void take_fresh_output(buffer *out, exchange *self, size_t room) {
    size_t limit = out->length + room;
    size_t wanted = room > 2 * USUAL_OVERSHOOT ? room - USUAL_OVERSHOOT : room / 2 + 1;
    ask_source(out, self, out->length + wanted);
    if (out->length <= limit)
        return;
    buffer_append(&self->output, out->data + limit, out->length - limit);
    out->length = limit;
}

size_t exchange_take_output(buffer *out, exchange *self, size_t room) {
    size_t start = out->length;
    if (self->output.length > 0)
        take_kept_output(out, self, room);
    else if (self->state == BODY_MORE)
        take_fresh_output(out, self, room);
    return out->length - start;
}
