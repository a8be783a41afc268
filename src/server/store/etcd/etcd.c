/* Opening and closing. */
#include "alloc.h"
#include "store/etcd/internal.h"

static void run_upkeep(void *argument) {
    etcd_store *self = argument;
    etcd_keep_compacting(self);
    latch_wait(&self->closing);
    etcd_forget_excerpts(self);
    latch_open(&self->upkeep_ended);
}

static void close_store(store *base) {
    etcd_store *self = etcd_of(base);
    latch_open(&self->closing);
    if (self->link.loop)
        latch_wait(&self->upkeep_ended);
    etcd_link_close(&self->link);
    lw_error_free(self->unreadable);
    pthread_mutex_destroy(&self->lock);
    alloc_free(self);
}

static const store_operations operations = {
    .revision = epoch_store_revision,
    .read = epoch_store_read,
    .write = epoch_store_write,
    .history = epoch_store_history,
    .watch_start = etcd_watch_start,
    .watch_stop = etcd_watch_stop,
    .compact = epoch_store_compact,
    .compacted_revision = epoch_store_compacted_revision,
    .close = close_store,
};

bool store_is_etcd(const store *self) {
    return self->operations == &operations;
}

lw_error *etcd_check_options(const etcd_options *options) {
    if (!options->certificate_path != !options->key_path)
        return lw_error_new(LW_ERROR_BAD_INPUT, "--etcd-cert and --etcd-key go together");
    if (options->prefix && *options->prefix != '/')
        return lw_error_new(LW_ERROR_BAD_INPUT, "--etcd-prefix must begin with a slash");
    arena scratch = {0};
    lw_error *err = etcd_endpoints_parse(&(etcd_endpoints){0}, &scratch, options);
    arena_free(&scratch);
    return err;
}

static void set_roots(etcd_store *self, const char *prefix) {
    self->root = prefix ? ETCD_DEFAULT_PREFIX "/" : "";
    self->etcd_root = prefix ? arena_printf(&self->link.strings, "%s%s", prefix,
                                            text_ends_with(prefix, "/") ? "" : "/")
                             : "";
    self->epoch_key = arena_printf(&self->link.strings, "%s" EPOCH_KEY, self->etcd_root);
}

lw_error *etcd_open(store **out, const etcd_options *options) {
    *out = NULL;
    lw_error *err = etcd_check_options(options);
    if (err)
        return err;

    etcd_store *self = ALLOC(etcd_store);
    self->base.operations = &operations;
    self->set_defaults = options->set_defaults;
    pthread_mutex_init(&self->lock, NULL);
    list_init(&self->revision_askers);
    list_init(&self->excerpts);
    set_roots(self, options->prefix);
    err = etcd_link_open(&self->link, options);
    if (err) {
        close_store(&self->base);
        return err;
    }
    task_spawn(self->link.loop, run_upkeep, self);
    *out = &self->base;
    return NULL;
}

static lw_error *count_keys(etcd_status *out, etcd_store *self, arena *arena) {
    etcd_call call = {0};
    etcd_answer answer = {0};
    etcd_range everything = {.only_counts = true};
    etcd_key_bounds(&everything, self, arena, NULL, NULL);
    lw_error *err = etcd_run_range(&answer, &call, self, &everything);
    out->revision = answer.revision;
    out->key_count = answer.range.count;
    etcd_call_free(&call);
    return err;
}

static lw_error *describe_member(etcd_status *out, etcd_store *self, arena *arena) {
    etcd_call call = {.method = ETCD_STATUS};
    etcd_answer answer = {0};
    lw_error *err = etcd_call_run(&call, &self->link);
    if (!err)
        err = etcd_read_status(&answer, call.answer);
    if (!err) {
        bytes version = answer.status.version;
        out->version = version.data ? arena_copy(arena, version.data, version.length) : "";
        out->file_bytes = answer.status.file_bytes;
        pthread_mutex_lock(&self->link.lock);
        out->url = self->link.endpoint->url;
        pthread_mutex_unlock(&self->link.lock);
    }
    etcd_call_free(&call);
    return err;
}

lw_error *etcd_get_status(etcd_status *out, store *self, arena *arena) {
    *out = (etcd_status){0};
    etcd_epoch epoch;
    lw_error *err = epoch_learn(&epoch, etcd_of(self));
    if (!err)
        err = etcd_learn_compaction(etcd_of(self));
    if (!err)
        err = count_keys(out, etcd_of(self), arena);
    out->revision += epoch.offset;
    out->compacted_revision = epoch_store_compacted_revision(self);
    out->key_count -= epoch.first_revision > 0; /* its own key is not the store's */
    return err ? err : describe_member(out, etcd_of(self), arena);
}

etcd_counters etcd_get_counters(store *self) {
    const etcd_store *store = etcd_of(self);
    return (etcd_counters){
        .is_connected = store->link.connected.is_open,
        .connections = store->link.connections,
        .requests = store->link.requests,
        .writes = store->writes,
        .unknown_outcomes = store->unknown_outcomes,
    };
}
