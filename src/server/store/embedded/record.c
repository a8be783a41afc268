#include "store/embedded/record.h"

#include <endian.h>

enum {
    TIME_OFFSET = 0,
    EXPIRY_OFFSET = NUMBER_SIZE,
    LENGTH_OFFSET = 2 * NUMBER_SIZE,
    STRINGS_OFFSET = 3 * NUMBER_SIZE,
    TOMBSTONE_LENGTH = -1,
};

void number_encode(char *out, int64_t number) {
    uint64_t encoded = htobe64((uint64_t)number);
    memcpy(out, &encoded, NUMBER_SIZE);
}

int64_t number_decode(const char *encoded) {
    uint64_t number = 0;
    memcpy(&number, encoded, NUMBER_SIZE);
    return (int64_t)be64toh(number);
}

size_t record_header_size(const stored_record *self) {
    const store_entry *entry = &self->entry;
    return STRINGS_OFFSET + (strlen(entry->key) + 1) + (strlen(entry->origin.user) + 1) +
           (strlen(entry->origin.manager) + 1);
}

size_t record_size(const stored_record *self) {
    return record_header_size(self) + self->entry.value.length;
}

void record_encode_header(char *out, const stored_record *self) {
    const store_entry *entry = &self->entry;
    number_encode(out + TIME_OFFSET, entry->origin.unix_us);
    number_encode(out + EXPIRY_OFFSET, self->expires_us);
    number_encode(out + LENGTH_OFFSET,
                  entry->value.data ? (int64_t)entry->value.length : TOMBSTONE_LENGTH);
    char *next = stpcpy(out + STRINGS_OFFSET, entry->key) + 1;
    next = stpcpy(next, entry->origin.user) + 1;
    stpcpy(next, entry->origin.manager);
}

static bool take_string(const char **out, bytes *rest) {
    const char *end = memchr(rest->data, '\0', rest->length);
    if (!end)
        return false;
    *out = rest->data;
    *rest = (bytes){end + 1, rest->length - (size_t)(end + 1 - rest->data)};
    return true;
}

bool record_decode_header(stored_record *out, bool *has_value, bytes header) {
    if (header.length < STRINGS_OFFSET)
        return false;
    int64_t length = number_decode(header.data + LENGTH_OFFSET);
    if (length < TOMBSTONE_LENGTH || length > RECORD_MOST_VALUE_BYTES)
        return false;

    *has_value = length != TOMBSTONE_LENGTH;
    *out = (stored_record){
        .entry.value.length = *has_value ? (size_t)length : 0,
        .entry.origin.unix_us = number_decode(header.data + TIME_OFFSET),
        .expires_us = number_decode(header.data + EXPIRY_OFFSET),
    };
    store_entry *entry = &out->entry;
    bytes rest = {header.data + STRINGS_OFFSET, header.length - STRINGS_OFFSET};
    return take_string(&entry->key, &rest) && take_string(&entry->origin.user, &rest) &&
           take_string(&entry->origin.manager, &rest) && rest.length == 0 &&
           !text_is_empty(entry->key) && entry->origin.unix_us >= 0 && out->expires_us >= 0;
}
