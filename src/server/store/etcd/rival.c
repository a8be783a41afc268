/* A kube-apiserver that is live on the same keys renews its master lease every few seconds. */
#include "log.h"
#include "store/etcd/internal.h"

#define MASTER_LEASES ETCD_DEFAULT_PREFIX "/masterleases/"
#define PEER_LEASES ETCD_DEFAULT_PREFIX "/peerserverleases/"

bool etcd_is_rivals_lease(const char *key) {
    return text_starts_with(key, MASTER_LEASES) || text_starts_with(key, PEER_LEASES);
}

lw_error *etcd_look_for_rival(etcd_store *self) {
    arena scratch = {0};
    store_page page = {0};
    lw_error *err =
        etcd_read(&page, &self->base, &scratch, &(store_range){MASTER_LEASES, .most = 1});
    if (!err && page.count > 0)
        log_warn("a kube-apiserver is using this etcd, or was until a moment ago; sharing etcd "
                 "with one is not supported",
                 LOG_TEXT("key", page.entries->key));
    arena_free(&scratch);
    return err;
}

void etcd_notice_rival(etcd_store *self, const store_events *batch) {
    for (size_t i = 0; i < batch->count && !self->has_seen_rival; i++) {
        const store_entry *entry = &batch->events[i].entry;
        if (!entry->value.data || !text_starts_with(entry->key, MASTER_LEASES))
            continue;
        self->has_seen_rival = true;
        log_warn("a kube-apiserver is live on this etcd; sharing etcd with one is not supported",
                 LOG_TEXT("key", entry->key));
    }
}
