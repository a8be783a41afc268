/* A growing run of bytes. Zeroed, it is empty and ready.
 *
 * A failed allocation sets `failed` and makes later appends do nothing, so a writer checks once,
 * at the end. */
#pragma once

#include "text.h"

#include <listwatch/export.h>
#include <stdarg.h>

typedef struct buffer {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
} buffer;

/* For buffer_reserve(), when there is no room. */
char *buffer_grow(buffer *self, size_t size);

/* Returns room for `size` more bytes, or NULL. The caller adds what it wrote to `length`. One byte
 * is always spare, for the NUL of buffer_text(). */
static inline char *buffer_reserve(buffer *self, size_t size) {
    return size < self->capacity - self->length ? self->data + self->length
                                                : buffer_grow(self, size);
}

static inline void buffer_append(buffer *self, const void *data, size_t length) {
    char *room = length > 0 ? buffer_reserve(self, length) : NULL;
    if (!room)
        return;
    self->length += length;
    memcpy(room, data, length);
}

static inline void buffer_append_char(buffer *self, char character) {
    buffer_append(self, &character, 1);
}

static inline void buffer_append_text(buffer *self, const char *text) {
    buffer_append(self, text, strlen(text));
}

static inline bytes buffer_bytes(const buffer *self) {
    return (bytes){self->data, self->length};
}

void buffer_append_integer(buffer *self, int64_t value);
void buffer_printf(buffer *self, const char *format, ...) LW_PRINTF(2, 3);
void buffer_vprintf(buffer *self, const char *format, va_list arguments) LW_PRINTF(2, 0);

/* Appends text that someone else chose so that a terminal or a log shows it as text: control
 * characters become \xNN or \u00NN. */
void buffer_append_printable(buffer *self, const char *text);

/* Drops the first `length` bytes. */
void buffer_consume(buffer *self, size_t length);

/* The content as a C string, valid until the next change. */
const char *buffer_text(buffer *self);

/* Hands over the content as a C string for alloc_free() and leaves the buffer empty. NULL if it
 * failed. */
char *buffer_take(buffer *self);

/* Leaves the buffer empty and ready again. */
void buffer_free(buffer *self);
