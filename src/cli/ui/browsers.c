#include "browsers.h"

#include "clock.h"
#include "errors.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_BROWSERS = 64,
    READ_BYTES = 16 * 1024,
};

/* Zeroed, it is a free place. */
typedef struct browser {
    bool is_open;
    bool is_ending; /* once the output has gone */
    int socket;
    int64_t active_us;
    arena arena; /* the request's */
    http1_parser parser;
    buffer input;
    buffer output; /* while it holds anything, no request is read */
} browser;

static void hang_up(browser *self) {
    if (self->is_open)
        close(self->socket);
    http1_parser_free(&self->parser);
    arena_free(&self->arena);
    buffer_free(&self->input);
    buffer_free(&self->output);
    *self = (browser){0};
}

/* It takes a free place, or else that of whoever has been quiet longest. */
static void admit(browser *all, int listener) {
    int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0)
        return;
    browser *place = all;
    for (size_t i = 1; i < MOST_BROWSERS; i++)
        place = all[i].active_us < place->active_us ? &all[i] : place;
    hang_up(place);
    *place = (browser){.is_open = true, .socket = socket, .active_us = clock_monotonic_us()};
    http1_expect_request(&place->parser, &place->arena);
}

/* Answers the next request, if the input holds the rest of it. A body is passed over. */
static void answer_next(browser *self, const ui_site *site) {
    bytes input = {buffer_text(&self->input), self->input.length};
    http1_event event = {HTTP1_HEAD};
    lw_error *err = NULL;
    while (!err && event.type != HTTP1_NEED_MORE && event.type != HTTP1_END)
        err = http1_parse(&event, &self->parser, &input);
    buffer_consume(&self->input, self->input.length - input.length);

    if (err) {
        ui_site_refuse(&self->output, lw_error_code(err), lw_error_message(err));
        self->is_ending = true;
        lw_error_free(err);
    } else if (event.type == HTTP1_END) {
        ui_site_answer(&self->output, site, &self->parser.head);
        self->is_ending = !self->parser.head.keeps_alive;
        arena_free(&self->arena);
        http1_expect_request(&self->parser, &self->arena);
    }
}

/* Both return whether the connection is still of use. */

static bool receive(browser *self) {
    ssize_t length = recv(self->socket, buffer_reserve(&self->input, READ_BYTES), READ_BYTES, 0);
    if (length < 0)
        return errno == EAGAIN || errno == EINTR;
    self->input.length += (size_t)length;
    return length > 0;
}

static bool transmit(browser *self) {
    ssize_t length = send(self->socket, self->output.data, self->output.length, MSG_NOSIGNAL);
    if (length < 0)
        return errno == EAGAIN || errno == EINTR;
    buffer_consume(&self->output, (size_t)length);
    return self->output.length > 0 || !self->is_ending;
}

static void attend(browser *self, const ui_site *site) {
    self->active_us = clock_monotonic_us();
    if (!(self->output.length > 0 ? transmit(self) : receive(self)))
        hang_up(self);
    else if (self->output.length == 0 && self->input.length > 0)
        answer_next(self, site);
}

lw_error *ui_serve_browsers(const ui_site *site, int listener, int stop_descriptor) {
    enum {
        LISTENER = MOST_BROWSERS,
        STOP,
        WAIT_COUNT
    };
    browser all[MOST_BROWSERS] = {0};
    struct pollfd waits[WAIT_COUNT] = {
        [LISTENER] = {listener, POLLIN},
        [STOP] = {stop_descriptor, POLLIN},
    };
    lw_error *err = NULL;
    while (!err && !waits[STOP].revents) {
        for (size_t i = 0; i < MOST_BROWSERS; i++)
            waits[i] = (struct pollfd){all[i].is_open ? all[i].socket : -1,
                                       all[i].output.length > 0 ? POLLOUT : POLLIN};
        if (poll(waits, WAIT_COUNT, -1) < 0 && errno != EINTR)
            err = error_from_errno(errno, "cannot wait for browsers");
        for (size_t i = 0; i < MOST_BROWSERS; i++) {
            if (waits[i].revents)
                attend(&all[i], site);
        }
        if (waits[LISTENER].revents)
            admit(all, listener);
    }
    for (size_t i = 0; i < MOST_BROWSERS; i++)
        hang_up(&all[i]);
    return err;
}
