/* Finds where the strings of a JSON text end, ahead of a reader, 64 bytes at a time. The reader
 * then need not look into a plain string at all.
 *
 * The reader must take every string, in order, and give up at a backslash outside of one. The text
 * may be anything, and may go on long after what is read: it is scanned a stretch at a time. */
#pragma once

#include "text.h"

enum {
    JSON_SCAN_BLOCK = 64,
    JSON_SCAN_STRETCH = 16 * JSON_SCAN_BLOCK,
    JSON_SCAN_NOT_PLAIN = 1 << 15,
};

/* What stands between two quotes. Unless it is plain, it is still to be checked and decoded. */
typedef struct json_quoted {
    bytes text;
    bool is_plain;
} json_quoted;

/* What a block leaves unfinished for the next. */
typedef struct json_scan_carry {
    bool is_in_string;
    bool is_escaped;
    bool is_not_plain;
} json_scan_carry;

typedef struct json_scanner {
    const char *end; /* of the text */
    /* So far all is plain, but for the escapes of a quote and a backslash. */
    bool is_nearly_plain;
    bool is_portable; /* it does without AVX2. Tests may set this */

    const char *stretch;
    const char *unscanned;
    json_scan_carry carry;
    const uint16_t *next;
    const uint16_t *last;
    /* The offset in the stretch of each closing quote, perhaps with JSON_SCAN_NOT_PLAIN. */
    uint16_t ends[(JSON_SCAN_STRETCH + JSON_SCAN_BLOCK) / 2];
} json_scanner;

/* `text` starts outside of a string. The scanner holds nothing to free, and may not be moved. */
void json_scanner_start(json_scanner *self, bytes text);

/* For json_scan_string(). False if no more strings end. */
bool json_scanner_refill(json_scanner *self);

/* Takes the next string, whose opening quote is just before `at`. Returns what follows its closing
 * quote, or NULL if it has none. */
static inline const char *json_scan_string(json_scanner *self, json_quoted *out, const char *at) {
    if (self->next == self->last && !json_scanner_refill(self))
        return NULL;
    unsigned found = *self->next++;
    const char *close = self->stretch + found % JSON_SCAN_NOT_PLAIN;
    *out = (json_quoted){{at, (size_t)(close - at)}, found < JSON_SCAN_NOT_PLAIN};
    return close + 1;
}

/* The length of the array or object that `text` starts with, or 0 if it does not end. It only
 * counts the brackets outside of strings, so it is for text that is known to be valid. */
size_t json_container_length(bytes text);

/* The same without AVX2, for tests. */
size_t json_container_length_portably(bytes text);
