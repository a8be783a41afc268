#include "api/listwatch/download.h"

#include "log.h"
#include "loop/task.h"
#include "registry/status.h"

/* The handler's task makes a piece, and waits until the loop has taken all of it. Both run on one
 * thread. It lives on the task's stack, so the task stays until the source is closed. */
typedef struct download {
    body_source source;
    buffer piece;
    size_t sent;
    body_state after_piece;
    bool is_closed;
    latch wanted;
} download;

static body_state fill_download(body_source *source, buffer *out, size_t enough) {
    download *self = CONTAINER_OF(source, download, source);
    size_t left = self->piece.length - self->sent;
    if (left > 0) {
        size_t wanted = enough - out->length;
        size_t part = wanted < left ? wanted : left;
        buffer_append(out, self->piece.data + self->sent, part);
        self->sent += part;
        if (part < left)
            return BODY_MORE;
    }
    if (self->after_piece == BODY_WAIT)
        latch_open(&self->wanted);
    return self->after_piece;
}

static void close_download(body_source *source) {
    download *self = CONTAINER_OF(source, download, source);
    self->is_closed = true;
    latch_open(&self->wanted);
}

static void offer_piece(download *self, download_maker *make, void *context) {
    buffer piece = {0};
    bool is_last = false;
    lw_error *err = make(&piece, &is_last, context);
    buffer_free(&self->piece);
    self->piece = piece;
    self->sent = 0;
    if (err) {
        log_warn("a download failed", LOG_CAUSE(err));
        self->after_piece = BODY_FAILED;
    } else if (is_last) {
        self->after_piece = BODY_DONE;
    }
    lw_error_free(err);
}

void download_send(exchange *exchange, const char *content_type, download_maker *make,
                   void *context) {
    download self = {
        .source = {.fill = fill_download, .close = close_download},
        .after_piece = BODY_WAIT,
    };
    exchange_stream(exchange, HTTP_OK, content_type, &self.source);
    while (!self.is_closed) {
        offer_piece(&self, make, context);
        if (self.is_closed)
            break;
        self.wanted = (latch){0};
        exchange_resume(exchange);
        latch_wait(&self.wanted);
    }
    buffer_free(&self.piece);
}
