/* An informer's life, and reading from it. */
#include "informer/informer.h"

#include "alloc.h"
#include "errors.h"
#include "informer/snapshot.h"
#include "names.h"
#include "options.h"

void informer_report(lw_informer *self, lw_error *err) {
    err = lw_error_wrap(err, "%s", self->source->resource->name);
    if (self->options.on_error)
        self->options.on_error(err, self->options.argument);
    pthread_mutex_lock(&self->mutex);
    lw_error_free(self->latest_error);
    self->latest_error = err;
    pthread_mutex_unlock(&self->mutex);
}

static void report_for_reflector(reflector *from, lw_error *err) {
    informer_report(CONTAINER_OF(from, lw_informer, reflector), err);
}

static void reflect(void *informer) {
    reflector_run(&((lw_informer *)informer)->reflector);
}

lw_error *informer_copy_options(lw_informer_options *out, arena *arena,
                                const lw_informer_options *given) {
    lw_error *err = OPTIONS_READ(out, given);
    if (err)
        return err;
    out->size = sizeof *out;
    const char **texts[] = {&out->namespace_name, &out->label_selector, &out->field_selector};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ? arena_string(arena, *texts[i]) : "";
    return arena->failed ? error_out_of_memory() : NULL;
}

static lw_error *configure(lw_informer *self, const lw_informer_options *given) {
    lw_informer_options *options = &self->options;
    lw_error *err = informer_copy_options(options, &self->arena, given);
    if (err)
        return err;
    if (!self->source->resource->is_namespaced)
        options->namespace_name = "";
    if (*options->namespace_name && name_check_dns_label(options->namespace_name))
        return lw_error_new(LW_ERROR_BAD_INPUT, "\"%s\" cannot be the name of a namespace",
                            options->namespace_name);

    err = selector_parse_labels(&self->labels, &self->arena, options->label_selector);
    if (err)
        return lw_error_wrap(err, "label selector");
    err = selector_parse_fields(&self->fields, &self->arena, options->field_selector);
    return lw_error_wrap(err, "field selector");
}

static lw_error *start(lw_informer *self) {
    lw_error *err = lw_context_new(&self->ctx, NULL);
    self->reflector.source = self->source;
    self->reflector.fifo = &self->fifo;
    self->reflector.ctx = self->ctx;
    self->reflector.options = &self->options;
    self->reflector.report = report_for_reflector;
    return err ? err : thread_start(&self->thread, "lw-informer", reflect, self);
}

lw_error *informer_new(lw_informer **out, source *source, const lw_informer_options *options) {
    lw_informer *self = *out = ALLOC(lw_informer);
    if (!self) {
        source->methods->free(source);
        return error_out_of_memory();
    }
    atomic_init(&self->references, 1);
    self->source = source;
    self->fifo.apply = informer_apply_deltas;
    pthread_mutex_init(&self->mutex, NULL);
    indexer_init(&self->indexer);
    list_init(&self->handlers);
    list_init(&self->observers);
    condition_init(&self->has_room);
    condition_init(&self->sync_changed);

    lw_error *err = configure(self, options);
    if (!err)
        err = start(self);
    if (err) {
        lw_informer_unref(self);
        *out = NULL;
    }
    return err;
}

lw_error *lw_informer_new(lw_informer **out, lw_context *ctx, lw_client *client,
                          const char *resource, const lw_informer_options *options) {
    *out = NULL;
    const resource_info *resolved = NULL;
    source *server = NULL;
    lw_error *err = discovery_resolve(&resolved, ctx, client, resource);
    if (!err)
        err = source_new(&server, client, resolved);
    return err ? err : informer_new(out, server, options);
}

lw_informer *lw_informer_ref(lw_informer *informer) {
    if (informer)
        atomic_fetch_add(&informer->references, 1);
    return informer;
}

void lw_informer_unref(lw_informer *informer) {
    if (!informer || atomic_fetch_sub(&informer->references, 1) != 1)
        return;
    lw_context_cancel(informer->ctx);
    thread_join(&informer->thread);

    lw_context_free(informer->ctx);
    informer->source->methods->free(informer->source);
    buffer_free(&informer->key);
    indexer_destroy(&informer->indexer);
    lw_object_unref(informer->position);
    lw_error_free(informer->latest_error);
    pthread_mutex_destroy(&informer->mutex);
    arena_free(&informer->arena);
    alloc_free(informer);
}

bool lw_informer_has_synced(lw_informer *informer) {
    pthread_mutex_lock(&informer->mutex);
    bool has_synced = informer->has_synced;
    pthread_mutex_unlock(&informer->mutex);
    return has_synced;
}

lw_error *informer_wait_for_flag(lw_context *ctx, lw_informer *self, const bool *flag) {
    pthread_mutex_lock(&self->mutex);
    while (!*flag && !lw_context_is_done(ctx))
        condition_wait(&self->sync_changed, &self->mutex, ctx, LW_FOREVER);
    lw_error *err = *flag ? NULL : lw_context_error(ctx);
    if (self->latest_error)
        err = lw_error_wrap(err, "not synced (%s)", lw_error_message(self->latest_error));
    else
        err = lw_error_wrap(err, "%s has not synced", self->source->resource->name);
    pthread_mutex_unlock(&self->mutex);
    return err;
}

lw_error *lw_informer_wait_for_sync(lw_context *ctx, lw_informer *informer) {
    return informer_wait_for_flag(ctx, informer, &informer->has_synced);
}

bool lw_informer_get(lw_object **out, lw_informer *informer, const char *key) {
    pthread_mutex_lock(&informer->mutex);
    const indexer_entry *entry = key ? indexer_find(&informer->indexer, key) : NULL;
    *out = entry ? lw_object_ref(entry->object) : NULL;
    pthread_mutex_unlock(&informer->mutex);
    return *out != NULL;
}

lw_error *lw_informer_list(lw_snapshot **out, lw_informer *informer) {
    pthread_mutex_lock(&informer->mutex);
    lw_error *err = indexer_list(out, &informer->indexer);
    pthread_mutex_unlock(&informer->mutex);
    snapshot_sort(*out);
    return err;
}

lw_error *lw_informer_lookup(lw_snapshot **out, lw_informer *informer, const char *index,
                             const char *value) {
    pthread_mutex_lock(&informer->mutex);
    lw_error *err = indexer_lookup(out, &informer->indexer, index, value);
    pthread_mutex_unlock(&informer->mutex);
    snapshot_sort(*out);
    return err;
}

lw_error *lw_informer_add_index(lw_informer *informer, const char *name, lw_key_function *function,
                                void *argument) {
    pthread_mutex_lock(&informer->mutex);
    lw_error *err = indexer_add_index(&informer->indexer, name, function, argument);
    pthread_mutex_unlock(&informer->mutex);
    return err;
}

void informer_observe(lw_informer *self, informer_observer *observer) {
    pthread_mutex_lock(&self->mutex);
    list_append(&self->observers, &observer->link);
    pthread_mutex_unlock(&self->mutex);
}

void informer_stop_observing(lw_informer *self, informer_observer *observer) {
    pthread_mutex_lock(&self->mutex);
    list_remove(&observer->link);
    pthread_mutex_unlock(&self->mutex);
}

void informer_announce_progress(lw_informer *self) {
    LIST_EACH(link, &self->observers) {
        const informer_observer *observer = CONTAINER_OF(link, informer_observer, link);
        observer->on_progress(observer->argument);
    }
}

lw_error *lw_transform_drop_managed_fields(lw_object **out, const lw_object *object,
                                           void *argument) {
    (void)argument;
    if (lw_object_has(object, "/metadata/managedFields"))
        return lw_object_remove(out, object, "/metadata/managedFields");
    *out = lw_object_ref(object);
    return NULL;
}
