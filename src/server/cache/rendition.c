#include "cache/rendition.h"

#include "alloc.h"
#include "schema/protobuf.h"

/* The pieces are in turn its own, which lie after them, and runs of the text. */
struct rendition {
    uint32_t length;
    uint32_t footprint;
    size_t piece_count;
    bytes pieces[];
};

static rendition *assemble(bytes message, const protobuf_copy *copies, size_t copy_count) {
    size_t piece_count = 2 * copy_count + 1;
    size_t footprint = sizeof(rendition) + piece_count * sizeof(bytes) + message.length;
    for (size_t i = 0; i < copy_count; i++)
        footprint -= copies[i].source.length;
    rendition *self = alloc_lasting(footprint);
    *self = (rendition){(uint32_t)message.length, (uint32_t)footprint, piece_count};

    char *own = (char *)(self->pieces + piece_count);
    size_t done = 0;
    for (size_t i = 0; i <= copy_count; i++) {
        size_t length = (i < copy_count ? copies[i].at : message.length) - done;
        self->pieces[2 * i] = (bytes){memcpy(own, message.data + done, length), length};
        own += length;
        if (i < copy_count) {
            self->pieces[2 * i + 1] = copies[i].source;
            done += length + copies[i].source.length;
        }
    }
    return self;
}

rendition *rendition_new(const schema *type, bytes text) {
    buffer message = {0};
    buffer copies = {0};
    buffer_reserve(&message, text.length);
    protobuf_encode_text(&message, &copies, type, text);
    rendition *self = assemble(buffer_bytes(&message), (const protobuf_copy *)(void *)copies.data,
                               copies.length / sizeof(protobuf_copy));
    buffer_free(&message);
    buffer_free(&copies);
    return self;
}

void rendition_free(rendition *self) {
    alloc_free(self);
}

size_t rendition_length(const rendition *self) {
    return self->length;
}

void rendition_write(buffer *out, const rendition *self) {
    buffer_reserve(out, self->length);
    for (size_t i = 0; i < self->piece_count; i++)
        buffer_append(out, self->pieces[i].data, self->pieces[i].length);
}

size_t rendition_footprint(const rendition *self) {
    return self ? self->footprint : 0;
}
