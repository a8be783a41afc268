#include "object/key_table.h"

key_table known_keys;

/* Of two threads that fill a slot at once the later wins, and both numbers stay good. A key with a
 * backslash gets none, because JSON text is looked up before its escapes are read. */
unsigned key_table_add(_Atomic uint16_t *slot, bytes key) {
    if (known_keys.count >= KEY_NUMBERS || memchr(key.data, '\\', key.length))
        return NO_KEY_NUMBER;
    unsigned number = ++known_keys.count;
    if (number >= KEY_NUMBERS)
        return NO_KEY_NUMBER;
    memcpy(known_keys.keys[number], key.data, key.length);
    atomic_store_explicit(slot, (uint16_t)number, memory_order_release);
    return number;
}
