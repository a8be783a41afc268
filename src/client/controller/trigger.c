#include "controller/controller.h"
#include "informer/keys.h"

bool lw_filter_generation_changed(const lw_change *change, void *argument) {
    (void)argument;
    return lw_change_type(change) != LW_EVENT_MODIFIED ||
           lw_object_integer(lw_change_object(change), "/metadata/generation", 0) !=
               lw_object_integer(lw_change_old_object(change), "/metadata/generation", 0);
}

static bool refers_to(const lw_object *reference, const resource_info *resource) {
    const char *api_version = lw_object_string(reference, "/apiVersion", "");
    const char *slash = strchr(api_version, '/');
    bytes group = {api_version, slash ? (size_t)(slash - api_version) : 0};
    return bytes_equal(group, bytes_of(resource->group)) &&
           text_equal(lw_object_string(reference, "/kind", ""), resource->kind);
}

static void add_owner(lw_keys *keys, const lw_object *object, const resource_info *resource) {
    const lw_object *references = lw_object_get(object, "/metadata/ownerReferences");
    for (size_t i = 0; i < lw_object_count(references); i++) {
        const lw_object *reference = lw_object_item(references, i);
        if (lw_object_boolean(reference, "/controller", false) && refers_to(reference, resource))
            lw_keys_add(keys, resource->is_namespaced ? lw_object_namespace(object) : NULL,
                        lw_object_string(reference, "/name", NULL));
    }
}

static void add_keys(lw_keys *keys, const trigger *self, const lw_object *object) {
    if (object && self->type == TRIGGER_OWNER)
        add_owner(keys, object, self->controller->informer->source->resource);
    else if (object && self->map)
        self->map(keys, object, self->controller->argument);
}

static bool enqueue(const trigger *self, const lw_change *change) {
    lw_keys keys = {0};
    if (self->type == TRIGGER_ITSELF)
        lw_keys_add(&keys, NULL, lw_change_key(change));
    add_keys(&keys, self, lw_change_object(change));
    size_t new_length = keys.text.length;
    add_keys(&keys, self, lw_change_old_object(change));

    /* Both states mostly give the same keys, and adding one twice could reconcile it twice. */
    if (new_length > 0 && keys.text.length == 2 * new_length &&
        memcmp(keys.text.data, keys.text.data + new_length, new_length) == 0)
        keys.text.length = new_length;

    bool ok = !keys.text.failed;
    for (const char *key = NULL; ok && (key = keys_next(&keys, key));) {
        lw_error *err = lw_queue_add(self->controller->queue, key);
        ok = !err;
        lw_error_free(err);
    }
    buffer_free(&keys.text);
    return ok;
}

static void on_change(const lw_change *change, void *argument) {
    const trigger *self = argument;
    const lw_controller *controller = self->controller;
    if (self->filter && !lw_change_is_resync(change) && !self->filter(change, controller->argument))
        return;
    while (!enqueue(self, change) && lw_context_sleep(controller->ctx, MEMORY_RETRY_MS))
        continue;
}

/* The handler must not merge changes: a reconcile may have read a state that a merge would hide. */
lw_error *trigger_start(trigger *self) {
    const lw_handler_options options = {
        .size = sizeof options,
        .resync_ms = self->type == TRIGGER_ITSELF ? self->controller->options.resync_ms : 0,
    };
    self->observer.on_progress = controller_note_progress;
    self->observer.argument = self->controller;
    informer_observe(self->informer, &self->observer);
    return lw_handler_new(&self->handler, self->informer, on_change, self, &options);
}

void trigger_stop(trigger *self) {
    lw_handler_free(self->handler);
    self->handler = NULL;
    informer_stop_observing(self->informer, &self->observer);
}
