#include "object/key_table.h"

enum {
    /* So that one informer of ConfigMaps cannot leave every other without numbers. */
    MOST_DATA_KEYS = KEY_NUMBERS / 4
};

key_table known_keys;

static atomic_uint data_key_count;

static bool is_lower_case(char character) {
    return character >= 'a' && character <= 'z';
}

/* A name such as containerPort or fieldsV1, or what managedFields has for one. The rest is taken
 * for data: the names of files, labels and the like, of which there may be no end. */
static bool looks_like_field(bytes key) {
    if (key.length > strlen("f:") && memcmp(key.data, "f:", strlen("f:")) == 0)
        key = (bytes){key.data + strlen("f:"), key.length - strlen("f:")};
    if (key.length == 0 || !is_lower_case(*key.data))
        return bytes_equal(key, bytes_of("."));

    size_t digits = 0;
    for (size_t i = 0; i < key.length; i++) {
        char character = key.data[i];
        if (character >= '0' && character <= '9')
            digits++;
        else if (!is_lower_case(character) && (character < 'A' || character > 'Z'))
            return false;
    }
    return digits <= 1;
}

/* A key with a backslash gets none, because JSON text is looked up before its escapes are read. */
static bool admit(bytes key) {
    if (known_keys.count >= KEY_NUMBERS)
        return false;
    if (looks_like_field(key))
        return true;
    if (data_key_count >= MOST_DATA_KEYS || memchr(key.data, '\\', key.length))
        return false;
    data_key_count++;
    return true;
}

/* Of two threads that fill a slot at once the later wins, and both numbers stay good. */
unsigned key_table_add(_Atomic uint16_t *slot, bytes key) {
    if (!admit(key))
        return NO_KEY_NUMBER;
    unsigned number = ++known_keys.count;
    if (number >= KEY_NUMBERS)
        return NO_KEY_NUMBER;
    memcpy(known_keys.keys[number], key.data, key.length);
    atomic_store_explicit(slot, (uint16_t)number, memory_order_release);
    return number;
}
