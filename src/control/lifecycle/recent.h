/* A set of texts that forgets the oldest when it is full. Thread-safe. */
#pragma once

#include <listwatch/error.h>
#include <stddef.h>

typedef struct recent recent;

lw_error *recent_new(recent **out, size_t capacity);
void recent_free(recent *self);

lw_error *recent_add(recent *self, const char *text);
bool recent_has(recent *self, const char *text);
