#include "api/gzip.h"

#include "alloc.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_FRAMING = 16, /* added to the window bits */
    MEMORY_LEVEL = 8,
    OUTPUT_STEP = 16 * 1024,
};

typedef struct gzip_source {
    body_source source;
    body_source *plain;
    z_stream stream;
} gzip_source;

bool gzip_begin(request *self, size_t size) {
    if (size <= GZIP_THRESHOLD)
        return false;
    JSON_EACH_ITEM(coding,
                   media_types_parse(self->arena, request_header(self, "accept-encoding"))) {
        if (text_equal(json_text(json_get(coding, "")), "gzip") && !json_has(coding, "q")) {
            exchange_add_header(self->exchange, "content-encoding", "gzip");
            exchange_add_header(self->exchange, "vary", "Accept-Encoding");
            return true;
        }
    }
    return false;
}

static void start_stream(z_stream *stream) {
    if (deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_FRAMING, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        abort(); /* out of memory */
}

static void compress_part(buffer *out, z_stream *stream, bytes plain, bool is_last) {
    stream->next_in = (const Bytef *)plain.data;
    stream->avail_in = (uInt)plain.length;
    do {
        stream->next_out = (Bytef *)buffer_reserve(out, OUTPUT_STEP);
        stream->avail_out = OUTPUT_STEP;
        deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH);
        out->length += OUTPUT_STEP - stream->avail_out;
    } while (stream->avail_out == 0);
}

void gzip_whole(buffer *body) {
    z_stream stream = {0};
    buffer compressed = {0};
    start_stream(&stream);
    compress_part(&compressed, &stream, buffer_bytes(body), true);
    deflateEnd(&stream);
    buffer_free(body);
    *body = compressed;
}

/* zlib holds input back until it has a block, so one part of it may give no output. */
static body_state fill(body_source *source, buffer *out, size_t enough) {
    gzip_source *self = CONTAINER_OF(source, gzip_source, source);
    size_t before = out->length;
    size_t wanted = enough - before;
    buffer plain = {0};
    body_state state = BODY_MORE;
    while (state == BODY_MORE && out->length == before) {
        plain.length = 0;
        state = self->plain->fill(self->plain, &plain, wanted);
        compress_part(out, &self->stream, buffer_bytes(&plain), state == BODY_DONE);
        if (plain.length < wanted) /* it has stopped short to let the loop turn */
            break;
    }
    buffer_free(&plain);
    return state;
}

static void close_source(body_source *source) {
    gzip_source *self = CONTAINER_OF(source, gzip_source, source);
    deflateEnd(&self->stream);
    self->plain->close(self->plain);
    alloc_free(self);
}

body_source *gzip_wrap(body_source *plain) {
    gzip_source *self = ALLOC(gzip_source);
    self->source = (body_source){.fill = fill, .close = close_source};
    self->plain = plain;
    start_stream(&self->stream);
    return &self->source;
}
