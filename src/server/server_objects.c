/* The server's store, watch cache and registry. */
#include "clock.h"
#include "file.h"
#include "log.h"
#include "registry/kinds/kinds.h"
#include "server_internal.h"
#include "store/embedded.h"

enum {
    RETRY_MS = 100
};

static lw_error *open_store(server *self) {
    const server_options *options = &self->options;
    if (options->etcd.urls) {
        if (options->data_folder && file_exists(server_data_path(self, "store")))
            log_warn("the objects of the embedded store in the data folder are not served",
                     LOG_TEXT("folder", options->data_folder));
        etcd_options etcd = options->etcd;
        etcd.prefix = etcd.prefix ? etcd.prefix : ETCD_DEFAULT_PREFIX;
        etcd.history_age_ms = options->history_age_ms;
        etcd.set_defaults = builtin_set_defaults;
        return etcd_open(&self->store, &etcd);
    }
    /* Clients that keep their credentials come back with the last run's revisions. Were those used
     * again, a watch would skip events and never know. */
    bool outlives_objects = options->is_in_memory && options->data_folder;
    return embedded_open(
        &self->store, &(embedded_options){
                          .folder = options->is_in_memory ? NULL : server_data_path(self, "store"),
                          .history_age_ms = options->history_age_ms,
                          .history_bytes = options->history_bytes,
                          .first_revision = outlives_objects ? clock_unix_us() : 0,
                          .begins_as_draft = true,
                      });
}

static lw_error *open_cache_and_registry(server *self) {
    const server_options *options = &self->options;
    lw_error *err = cache_open(
        &self->cache, self->store,
        &(cache_options){self->loops, self->loop_count, (size_t)options->ring_bytes, self->tracer});
    if (err)
        return err;

    return registry_open(
        &self->api.registry,
        &(registry_options){
            .store = self->store,
            .cache = self->cache,
            .tracer = self->tracer,
            .loop = self->loops[0],
            .tokens = self->tokens,
            .signer = self->signer,
            .token_issuer = options->token_issuer,
            .service_network = options->service_network,
            .port = http_server_port(self->http),
            .is_exposed = !http_server_is_loopback(self->http),
            .allows_unenforced_admission = options->allows_unenforced_admission,
            .event_lifetime_seconds = (options->event_lifetime_ms + MILLISECONDS_PER_SECOND - 1) /
                                      MILLISECONDS_PER_SECOND,
        });
}

/* A new store gets the cluster's own objects as a draft, so that one sync serves them all. etcd may
 * take any time, so its objects are loaded only once clients can be told to wait. */
lw_error *server_open_objects(server *self) {
    lw_error *err = open_store(self);
    if (err || self->options.etcd.urls)
        return err;
    err = open_cache_and_registry(self);
    return err ? err : embedded_install(self->store);
}

static bool is_worth_retrying(const lw_error *err) {
    return lw_error_is(err, ETCD_ERROR_UNAVAILABLE) || lw_error_is(err, LW_ERROR_TIMEOUT) ||
           lw_error_is(err, LW_ERROR_EXPIRED) || lw_error_is(err, CACHE_ERROR_BEHIND);
}

lw_error *server_await_etcd(server *self) {
    int64_t patience_ms = self->options.etcd_patience_ms;
    int64_t deadline_ms = patience_ms ? clock_monotonic_ms() + patience_ms : INT64_MAX;
    while (!self->is_ready) {
        lw_error *err = open_cache_and_registry(self);
        self->is_ready = !err;
        if (!is_worth_retrying(err) || clock_monotonic_ms() > deadline_ms)
            return err;
        log_debug("waiting for etcd", LOG_CAUSE(err));
        lw_error_free(err);
        cache_close(self->cache);
        self->cache = NULL;
        if (self->options.should_stop && self->options.should_stop())
            return lw_error_new(LW_ERROR_CANCELED, "stopped while waiting for etcd");
        latch_wait_for(&(latch){0}, RETRY_MS);
    }
    return NULL;
}
