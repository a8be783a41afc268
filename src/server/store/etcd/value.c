/* An object is kept as the JSON that the registry wrote, with its apiVersion and kind, which
 * kube-apiserver reads whichever format it writes itself. */
#include "store/etcd/value.h"

lw_error *etcd_value_decode(bytes *out, arena *arena, const char *key, bytes stored) {
    (void)arena;
    (void)key;
    *out = stored;
    return NULL;
}

bytes etcd_value_encode(arena *arena, const char *key, bytes value) {
    (void)arena;
    (void)key;
    return value;
}
