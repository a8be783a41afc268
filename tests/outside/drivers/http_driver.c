/* The HTTP server with handlers that do one thing each, for test_http.py.
 *
 *     http_driver FOLDER TIMEOUT_MS CONNECTIONS HANDLERS     (0 keeps a default)
 *
 * It keeps its certificates in FOLDER, prints its port, and serves until SIGTERM. */
#include "alloc.h"
#include "auth/pki.h"
#include "clock.h"
#include "errors.h"
#include "loop/task.h"
#include "net/url.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    GRACE_MS = 2000,
    MOST_BODY = 3 * 1024 * 1024,
};

static atomic_long handlers;
static atomic_long sources;
static atomic_long generated;
static atomic_bool is_gate_open;

/* Gives `left` bytes, and then says `ending`. */
typedef struct generator {
    body_source source;
    exchange *exchange;
    size_t left;
    size_t step; /* the most it gives at a time */
    body_state ending;
} generator;

static body_state generate(body_source *source, buffer *out, size_t enough) {
    generator *self = CONTAINER_OF(source, generator, source);
    size_t wanted = enough - out->length;
    size_t length = self->left < wanted ? self->left : wanted;
    length = self->step > 0 && self->step < length ? self->step : length;
    memset(buffer_reserve(out, length), 'x', length);
    out->length += length;
    self->left -= length;
    generated += (long)length;
    return self->left > 0 ? BODY_MORE : self->ending;
}

static void wind_up(body_source *source) {
    generator *self = CONTAINER_OF(source, generator, source);
    self->ending = BODY_DONE;
    exchange_resume(self->exchange);
}

static void close_generator(body_source *source) {
    (void)source;
    sources--;
}

static size_t number(const json *query, const char *name) {
    int64_t value = 0;
    text_to_int64(json_text(json_item(json_get(query, name), 0)), &value);
    return (size_t)value;
}

static void stream(exchange *self, const json *query) {
    generator *body = ARENA_NEW(exchange_arena(self), generator);
    *body = (generator){{generate, wind_up, close_generator},
                        self,
                        number(query, "size"),
                        number(query, "step"),
                        BODY_DONE};
    if (json_get(query, "wait"))
        body->ending = BODY_WAIT;
    if (json_get(query, "fail"))
        body->ending = BODY_FAILED;
    sources++;
    exchange_stream(self, 200, "text/plain", &body->source);
}

static void describe(buffer *out, exchange *self) {
    const http_request *request = exchange_request(self);
    arena *memory = exchange_arena(self);
    json *groups = json_new_array(memory);
    for (const char *const *group = request->certificate_organizations; *group; group++)
        json_append(groups, json_new_text(memory, *group));
    json_write(out, json_build(memory,
                               "{path: %s, query: %s, probe: %s, name: %s, groups: %j, bad: %b,"
                               " handlers: %I, sources: %I, generated: %I}",
                               request->path, request->query, exchange_header(self, "probe"),
                               request->certificate_name, groups, request->has_bad_certificate,
                               (int64_t)handlers - 1, (int64_t)sources, (int64_t)generated));
}

static lw_error *read_pieces(buffer *out, exchange *self) {
    bytes piece = {0};
    lw_error *err = NULL;
    while (!(err = exchange_read_piece(&piece, self)) && piece.length > 0)
        buffer_append(out, piece.data, piece.length);
    return err;
}

static void answer(exchange *self, const char *path) {
    buffer out = {0};
    bytes body = {0};
    lw_error *err = NULL;
    if (text_equal(path, "/echo"))
        err = exchange_read_whole(&body, self, MOST_BODY);
    else if (text_equal(path, "/pieces"))
        err = read_pieces(&out, self);
    else
        describe(&out, self);
    buffer_append(&out, body.data, body.length);
    exchange_add_header(self, "hostile", " a\r\ninjected: b\n");
    exchange_respond(self, err ? lw_error_code(err) : 200, "text/plain", &out);
    lw_error_free(err);
}

static void handle(exchange *self, void *context) {
    (void)context;
    const http_request *request = exchange_request(self);
    const json *query = url_parse_query(exchange_arena(self), request->query);
    handlers++;
    if (text_equal(request->path, "/open"))
        is_gate_open = true;
    while (json_get(query, "gated") && !is_gate_open)
        latch_wait_for(&(latch){0}, 20);
    if (text_equal(request->path, "/stream"))
        stream(self, query);
    else
        answer(self, request->path);
    handlers--;
}

static void must(lw_error *err) {
    if (!err)
        return;
    fprintf(stderr, "http_driver: %s\n", lw_error_message(err));
    _Exit(1);
}

static void set_limits(http_limits *limits, char **arguments) {
    int64_t value = 0;
    if (text_to_int64(arguments[0], &value) && value > 0)
        limits->handshake_ms = limits->head_ms = limits->body_ms = limits->idle_ms = value;
    if (text_to_int64(arguments[1], &value) && value > 0)
        limits->connections = (size_t)value;
    if (text_to_int64(arguments[2], &value) && value > 0)
        limits->handlers = (size_t)value;
}

int main(int count, char **arguments) {
    if (count != 5)
        return 2;
    alloc_abort_on_failure();
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);

    pki *certificates = NULL;
    http_server *server = NULL;
    loop *loops[2];
    must(pki_open(&certificates, arguments[1], NULL, clock_unix_us()));
    const tls_identity identity = pki_identity(certificates);
    must(http_server_bind(&server, "127.0.0.1:0"));
    must(http_server_set_identity(server, &identity));
    set_limits(http_server_limits(server), &arguments[2]);
    for (size_t i = 0; i < COUNT_OF(loops); i++)
        must(loop_start(&loops[i], "http"));
    http_server_start(server, loops, COUNT_OF(loops), handle, NULL);
    printf("%d\n", http_server_port(server));
    fflush(stdout);

    sigwait(&stop, &(int){0});
    http_server_stop(server, GRACE_MS);
    for (size_t i = 0; i < COUNT_OF(loops); i++)
        loop_finish(loops[i]);
    pki_close(certificates);
    return handlers != 0 || sources != 0;
}
