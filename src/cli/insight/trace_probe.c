/* Lock order: the informer's mutex, then the probe's. */
#include "trace_probe.h"

#include "../cluster.h"
#include "../commands.h"
#include "alloc.h"
#include "clock.h"
#include "informer/informer.h"

#include <listwatch/handler.h>

enum {
    MOST_NOTES = 64 * 1024
};

typedef struct note {
    list link;
    const char *hop;
    int64_t unix_us;
    int64_t revision;
    const char *name; /* it follows the namespace */
    char namespace_name[];
} note;

struct trace_probe {
    const resource_info *resource;
    int64_t clock_offset_us;
    lw_informer *informer;
    informer_observer observer;
    lw_handler *handler;

    pthread_mutex_t mutex; /* guards the rest */
    list in_fifo;          /* a note without a time for each delta there */
    list notes;
    size_t note_count;
    int64_t dropped;
};

static int64_t revision_of(const lw_object *object) {
    int64_t revision = 0;
    return text_to_int64(lw_object_resource_version(object), &revision) ? revision : 0;
}

static note *note_new(const char *hop, const lw_object *object) {
    const char *namespace_name = lw_object_namespace(object);
    const char *name = lw_object_name(object);
    note *self = alloc_zeroed(1, sizeof *self + strlen(namespace_name) + 1 + strlen(name) + 1);
    char *name_copy = stpcpy(self->namespace_name, namespace_name) + 1;
    stpcpy(name_copy, name);
    self->hop = hop;
    self->revision = revision_of(object);
    self->name = name_copy;
    return self;
}

/* With the mutex. Takes the note. */
static void record(trace_probe *self, note *passed, int64_t unix_us) {
    if (self->note_count == MOST_NOTES) {
        self->dropped++;
        alloc_free(passed);
        return;
    }
    passed->unix_us = unix_us + self->clock_offset_us;
    list_append(&self->notes, &passed->link);
    self->note_count++;
}

/* The informer's transform, so it runs on the informer's thread. The items of a list are not
 * events, and while they come the reflector has no position. */
static lw_error *on_reflected(lw_object **out, const lw_object *object, void *argument) {
    trace_probe *self = argument;
    int64_t now_us = clock_unix_us();
    *out = lw_object_ref(object);
    if (!self->informer->reflector.position)
        return NULL;
    pthread_mutex_lock(&self->mutex);
    record(self, note_new("reflector", object), now_us);
    list_append(&self->in_fifo, &note_new("fifo", object)->link);
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

static void on_applied(void *argument) {
    trace_probe *self = argument;
    int64_t now_us = clock_unix_us();
    int64_t reached = revision_of(self->informer->position);
    pthread_mutex_lock(&self->mutex);
    LIST_EACH(link, &self->in_fifo) {
        note *waiting = CONTAINER_OF(link, note, link);
        if (waiting->revision > reached)
            break;
        list_remove(link);
        record(self, waiting, now_us);
    }
    pthread_mutex_unlock(&self->mutex);
}

static void on_handled(const lw_change *change, void *argument) {
    trace_probe *self = argument;
    int64_t now_us = clock_unix_us();
    if (lw_change_is_initial(change) || lw_change_is_final_state_unknown(change))
        return;
    pthread_mutex_lock(&self->mutex);
    record(self, note_new("handler", lw_change_object(change)), now_us);
    pthread_mutex_unlock(&self->mutex);
}

static void on_error(const lw_error *err, void *argument) {
    (void)argument;
    exit_status_of(lw_error_new(lw_error_reason(err), "%s; retrying", lw_error_message(err)));
}

lw_error *trace_probe_start(trace_probe **out, lw_context *ctx, lw_client *client,
                            const insight_query *scope, int64_t clock_offset_us) {
    trace_probe *self = *out = ALLOC(trace_probe);
    self->resource = scope->resource;
    self->clock_offset_us = clock_offset_us;
    self->observer = (informer_observer){.on_progress = on_applied, .argument = self};
    pthread_mutex_init(&self->mutex, NULL);
    list_init(&self->in_fifo);
    list_init(&self->notes);

    buffer fields = {0};
    cluster_select_name(&fields, scope->name);
    const lw_informer_options options = {
        .size = sizeof options,
        .namespace_name = scope->namespace_name,
        .field_selector = buffer_text(&fields),
        .transform = on_reflected,
        .on_error = on_error,
        .argument = self,
    };
    lw_error *err = lw_informer_new(&self->informer, ctx, client, scope->resource->name, &options);
    buffer_free(&fields);
    if (err)
        return err;
    informer_observe(self->informer, &self->observer);
    err = lw_handler_new(&self->handler, self->informer, on_handled, self, NULL);
    return err ? err : lw_handler_wait_for_sync(ctx, self->handler);
}

json *trace_probe_take(arena *arena, trace_probe *self) {
    list taken;
    list_init(&taken);
    pthread_mutex_lock(&self->mutex);
    list_append_all(&taken, &self->notes);
    int64_t dropped = self->dropped;
    self->note_count = 0;
    self->dropped = 0;
    pthread_mutex_unlock(&self->mutex);

    const resource_info *resource = self->resource;
    json *lines = json_new_array(arena);
    for (list *link; (link = list_pop(&taken));) {
        note *passed = CONTAINER_OF(link, note, link);
        json_append(lines,
                    json_build(arena,
                               "{atMicroseconds: %I, group: %s, hop: %s, name: %s, namespace: %s,"
                               " resource: %s, revision: %I, version: %s}",
                               passed->unix_us, resource->group, passed->hop, passed->name,
                               passed->namespace_name, resource->plural, passed->revision,
                               resource->version));
        alloc_free(passed);
    }
    if (dropped > 0)
        json_append(lines, json_build(arena, "{atMicroseconds: %I, count: %I, hop: 'dropped'}",
                                      clock_unix_us() + self->clock_offset_us, dropped));
    return lines;
}

lw_informer *trace_probe_informer(const trace_probe *self) {
    return self->informer;
}

void trace_probe_free(trace_probe *self) {
    if (!self)
        return;
    lw_handler_free(self->handler);
    if (self->informer)
        informer_stop_observing(self->informer, &self->observer);
    lw_informer_unref(self->informer);
    list_append_all(&self->notes, &self->in_fifo);
    for (list *link; (link = list_pop(&self->notes));)
        alloc_free(CONTAINER_OF(link, note, link));
    pthread_mutex_destroy(&self->mutex);
    alloc_free(self);
}
