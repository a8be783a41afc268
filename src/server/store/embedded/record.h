/* One change as it is kept, in the data file and in a backup: a header, and the value apart from
 * it. docs/store.md gives the layout. */
#pragma once

#include "store/store.h"

typedef struct stored_record {
    store_entry entry;  /* value.data is NULL in a tombstone */
    int64_t expires_us; /* Unix time, or 0 for never */
} stored_record;

enum {
    NUMBER_SIZE = 8,
    RECORD_MOST_HEADER_BYTES = 1 << 20,
    RECORD_MOST_VALUE_BYTES = 64 << 20,
};

/* Big-endian, so that bytes sort as the numbers do. */
void number_encode(char *out, int64_t number);
int64_t number_decode(const char *encoded);

size_t record_header_size(const stored_record *self);

/* The header and the value together. */
size_t record_size(const stored_record *self);

/* `out` has room for record_header_size() bytes. */
void record_encode_header(char *out, const stored_record *self);

/* Sets all but the revision and value.data, pointing into `header`. False if it is malformed. */
bool record_decode_header(stored_record *out, bool *has_value, bytes header);
