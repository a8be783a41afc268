/* Between the values that etcd holds and those of store.h. */
#pragma once

#include "store/etcd.h"

/* The JSON that the registry would have written for `stored`, which may be of kube-apiserver's
 * making. It lies in `stored` or in `arena`. `key` is the store's, and an error names it. It is
 * thread-safe and does not suspend. */
lw_error *etcd_value_decode(bytes *out, arena *arena, const char *key, bytes stored,
                            etcd_defaulter *set_defaults);
