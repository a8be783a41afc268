#pragma once

#include "buffer.h"

#include <listwatch/keys.h>

/* Zeroed, it is empty and ready. Check text.failed, and free with buffer_free(). */
struct lw_keys {
    buffer text; /* each key with its NUL */
};

/* The key after `key`. NULL starts and ends the walk. */
const char *keys_next(const lw_keys *self, const char *key);

void key_write(buffer *out, const char *namespace_name, const char *name);
