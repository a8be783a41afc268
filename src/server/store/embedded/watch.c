/* A watch catches up from history while it starts, and from then on is handed each commit by the
 * writer. So it is never behind, and only a restore can leave it with a gap. */
#include "alloc.h"
#include "store/embedded/internal.h"

typedef struct embedded_watch {
    store_watch base;
    list link; /* in the store's watches, unless it is starting or lost */
    store_listener listener;
    int64_t position; /* while it starts: the revision up to which it has been told */
    bool has_begun;
} embedded_watch;

static lw_error *deliver_history(embedded *self, embedded_watch *watch, data_view view) {
    arena arena = {0};
    store_events batch = {0};
    pthread_rwlock_rdlock(&self->lock);
    lw_error *err = embedded_copy_history(&batch, self, view, &arena, "", watch->position);
    pthread_rwlock_unlock(&self->lock);
    if (!err) {
        watch->has_begun = true;
        watch->position = batch.revision;
        if (batch.count > 0)
            watch->listener.on_events(watch->listener.context, &batch);
    }
    arena_free(&arena);
    return err;
}

/* Most of the way is gone on the reader, where it holds up no write. */
static lw_error *catch_up(embedded *self, void *watch) {
    return deliver_history(self, watch, VIEW_OF_READER);
}

static lw_error *join(embedded *self, void *argument) {
    embedded_watch *watch = argument;
    lw_error *err = NULL;
    while (!err && watch->position != self->revision)
        err = deliver_history(self, watch, VIEW_OF_WRITER);
    if (!err)
        list_append(&self->watches, &watch->link);
    return err;
}

static lw_error *lose(embedded *self, void *argument) {
    (void)self;
    embedded_watch *watch = argument;
    watch->listener.on_lost(watch->listener.context);
    return NULL;
}

lw_error *embedded_watch_start(store_watch **out, store *base, int64_t after,
                               store_listener listener) {
    embedded *self = embedded_of(base);
    embedded_watch *watch = ALLOC(embedded_watch);
    *watch = (embedded_watch){.base.store = base, .listener = listener, .position = after};

    int64_t goal = self->revision;
    lw_error *err = NULL;
    do {
        err = worker_call(&self->reader, catch_up, watch);
    } while (!err && watch->position < goal);
    if (!err)
        err = worker_call(&self->writer, join, watch);

    if (err && !watch->has_begun) {
        alloc_free(watch);
        return err;
    }
    *out = &watch->base;
    if (!err)
        return NULL;
    lw_error_free(err);
    return worker_call(&self->writer, lose, watch);
}

static lw_error *leave(embedded *self, void *argument) {
    (void)self;
    embedded_watch *watch = argument;
    list_remove(&watch->link);
    return NULL;
}

void embedded_watch_stop(store_watch *base) {
    embedded_watch *watch = CONTAINER_OF(base, embedded_watch, base);
    lw_error_free(worker_call(&embedded_of(base->store)->writer, leave, watch));
    alloc_free(watch);
}

bool embedded_wants_previous(embedded *self) {
    LIST_EACH(link, &self->watches) {
        if (!CONTAINER_OF(link, embedded_watch, link)->listener.ignores_previous)
            return true;
    }
    return false;
}

void embedded_publish(embedded *self, const store_events *batch) {
    LIST_EACH(link, &self->watches) {
        const store_listener *listener = &CONTAINER_OF(link, embedded_watch, link)->listener;
        listener->on_events(listener->context, batch);
    }
}

void embedded_lose_watches(embedded *self) {
    for (list *link = list_pop(&self->watches); link; link = list_pop(&self->watches)) {
        const store_listener *listener = &CONTAINER_OF(link, embedded_watch, link)->listener;
        listener->on_lost(listener->context);
    }
}
