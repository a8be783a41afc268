/* Between the values that etcd holds and those of store.h. Both directions are thread-safe, and do
 * not suspend. `key` is the store's. A result lies in the value that was given, or in `arena`. */
#pragma once

#include "arena.h"

#include <listwatch/error.h>

lw_error *etcd_value_decode(bytes *out, arena *arena, const char *key, bytes stored);
bytes etcd_value_encode(arena *arena, const char *key, bytes value);
