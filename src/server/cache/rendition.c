#include "cache/rendition.h"

#include "alloc.h"

#include <stdatomic.h>

struct rendition {
    size_t length;
    bool has_data;
    char data[];
};

/* Threads that check it at the same moment may each go over by one object. */
static atomic_size_t kept_bytes;

rendition *rendition_new(bytes content) {
    bool fits = kept_bytes + content.length <= RENDITION_BUDGET;
    rendition *self = alloc_bytes(sizeof *self + (fits ? content.length : 0));
    self->length = content.length;
    self->has_data = fits;
    if (fits) {
        memcpy(self->data, content.data, content.length);
        kept_bytes += content.length;
    }
    return self;
}

bytes rendition_content(const rendition *self) {
    return self ? (bytes){self->has_data ? self->data : NULL, self->length} : (bytes){0};
}

void rendition_free(rendition *self) {
    if (self && self->has_data)
        kept_bytes -= self->length;
    alloc_free(self);
}
