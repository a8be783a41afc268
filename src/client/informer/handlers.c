/* Each handler has a backlog, which its own thread or the program's works off. The informer's mutex
 * guards all of it, and is never held during a call. */
#include "informer/handlers.h"

#include "alloc.h"
#include "errors.h"
#include "informer/informer.h"
#include "options.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    STUCK_MS = 30 * 1000
};

struct lw_handler {
    lw_informer *informer;
    lw_change_function *function;
    void *argument;
    lw_handler_options options;

    list link;
    backlog backlog;
    lw_change *prepared;
    bool has_synced;
    bool is_stopping;

    /* If it is polled. */
    int descriptor;
    bool is_readable;
    bool is_dispatching;

    /* If not. */
    thread thread;
    condition work_came;
};

static lw_handler *handler_at(list *link) {
    return CONTAINER_OF(link, lw_handler, link);
}

static bool is_due_to_sync(const lw_handler *self) {
    return !self->has_synced && self->informer->has_synced && self->backlog.initial_count == 0;
}

static bool has_work(const lw_handler *self) {
    return self->backlog.count > 0 || is_due_to_sync(self);
}

static void update_descriptor(lw_handler *self) {
    if (!self->options.is_polled || has_work(self) == self->is_readable)
        return;
    self->is_readable = !self->is_readable;
    eventfd_t ignored = 0;
    if (self->is_readable)
        eventfd_write(self->descriptor, 1);
    else
        eventfd_read(self->descriptor, &ignored);
}

void handlers_unlock_and_wake(lw_informer *informer) {
    list due;
    list_init(&due);
    LIST_EACH(link, &informer->handlers) {
        lw_handler *handler = handler_at(link);
        update_descriptor(handler);
        if (has_work(handler))
            condition_signal_later(&handler->work_came, &due);
    }
    unlock_and_wake(&informer->mutex, &due);
}

static const lw_handler *find_full(lw_informer *informer) {
    LIST_EACH(link, &informer->handlers) {
        if (backlog_is_full(&handler_at(link)->backlog))
            return handler_at(link);
    }
    return NULL;
}

static void report_stuck_handler(lw_informer *informer) {
    pthread_mutex_unlock(&informer->mutex);
    informer_report(informer,
                    lw_error_new(LW_ERROR_DEADLINE_EXCEEDED,
                                 "the cache is held up by a handler that does not return"));
    pthread_mutex_lock(&informer->mutex);
}

/* A polled handler goes at the program's own pace, which is nothing to report. */
bool handlers_wait_for_room(lw_informer *informer) {
    if (!find_full(informer))
        return true;
    informer_announce_progress(informer);
    handlers_unlock_and_wake(informer);
    pthread_mutex_lock(&informer->mutex);

    for (const lw_handler *full; (full = find_full(informer));) {
        int64_t deadline = library_deadline_after(full->options.is_polled ? LW_FOREVER : STUCK_MS);
        if (condition_wait(&informer->has_room, &informer->mutex, informer->ctx, deadline))
            continue;
        if (lw_context_is_done(informer->ctx))
            return false;
        report_stuck_handler(informer);
    }
    return true;
}

bool handlers_prepare(lw_informer *informer, change_facts facts) {
    facts.is_initial = !informer->has_synced;
    LIST_EACH(link, &informer->handlers) {
        if (!(handler_at(link)->prepared = change_new(&facts)))
            return false;
    }
    return true;
}

void handlers_finish(lw_informer *informer, bool has_happened) {
    LIST_EACH(link, &informer->handlers) {
        lw_handler *handler = handler_at(link);
        if (has_happened)
            backlog_push(&handler->backlog, handler->prepared);
        else
            change_free(handler->prepared);
        handler->prepared = NULL;
    }
}

/* Queues a change for each cached object. False if memory ran out part of the way. */
static bool replay(lw_handler *self, bool is_resync) {
    const indexer *cache = &self->informer->indexer;
    for (const indexer_entry *entry = NULL; (entry = indexer_next(cache, entry));) {
        lw_change *change = change_new(&(change_facts){
            .type = is_resync ? LW_EVENT_MODIFIED : LW_EVENT_ADDED,
            .key = entry->key,
            .object = entry->object,
            .old_object = is_resync ? entry->object : NULL,
            .is_initial = !is_resync,
            .is_resync = is_resync,
        });
        if (!change)
            return false;
        backlog_push(&self->backlog, change);
    }
    return true;
}

static void note_sync(lw_handler *self) {
    if (is_due_to_sync(self)) {
        self->has_synced = true;
        condition_broadcast(&self->informer->sync_changed);
    }
}

/* False if no change was waiting. */
static bool handle_next(lw_handler *self) {
    lw_informer *informer = self->informer;
    note_sync(self);
    lw_change *change = backlog_pop(&self->backlog);
    if (!change)
        return false;
    if (!backlog_is_full(&self->backlog))
        condition_signal(&informer->has_room);

    pthread_mutex_unlock(&informer->mutex);
    self->function(change, self->argument);
    change_free(change);
    pthread_mutex_lock(&informer->mutex);
    note_sync(self);
    return true;
}

/* Returns when the next is due. One that finds the last still waiting is left out. */
static int64_t resync(lw_handler *self) {
    bool is_complete = self->backlog.replay_count > 0 || replay(self, true);
    return library_deadline_after(is_complete ? self->options.resync_ms : MEMORY_RETRY_MS);
}

static void run_handler(void *argument) {
    lw_handler *self = argument;
    pthread_mutex_t *mutex = &self->informer->mutex;
    int64_t interval = self->options.resync_ms;
    int64_t resync_at = interval > 0 ? library_deadline_after(interval) : LW_FOREVER;

    pthread_mutex_lock(mutex);
    while (!self->is_stopping) {
        if (interval > 0 && library_now_ms() >= resync_at)
            resync_at = resync(self);
        if (!handle_next(self))
            condition_wait(&self->work_came, mutex, NULL, resync_at);
    }
    pthread_mutex_unlock(mutex);
}

size_t lw_handler_dispatch(lw_handler *handler, size_t limit) {
    size_t count = 0;
    pthread_mutex_lock(&handler->informer->mutex);
    if (handler->options.is_polled && !handler->is_dispatching) {
        handler->is_dispatching = true;
        while (count < limit && handle_next(handler))
            count++;
        handler->is_dispatching = false;
        update_descriptor(handler);
    }
    pthread_mutex_unlock(&handler->informer->mutex);
    return count;
}

int lw_handler_descriptor(const lw_handler *handler) {
    return handler->descriptor;
}

static lw_error *start(lw_handler *self) {
    const lw_handler_options *options = &self->options;
    if (!self->function)
        return lw_error_new(LW_ERROR_BAD_INPUT, "a handler needs a function");
    if (options->resync_ms < 0)
        return lw_error_new(LW_ERROR_BAD_INPUT, "resync_ms is negative");
    if (options->resync_ms > 0 && options->is_polled)
        return lw_error_new(LW_ERROR_BAD_INPUT, "a polled handler cannot have resync_ms");
    if (options->is_polled && (self->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return error_from_errno(errno, "cannot make a handler's descriptor");

    lw_informer *informer = self->informer;
    pthread_mutex_lock(&informer->mutex);
    lw_error *err = replay(self, false) ? NULL : error_out_of_memory();
    if (!err && !options->is_polled)
        err = thread_start(&self->thread, "lw-handler", run_handler, self);
    if (!err) {
        list_append(&informer->handlers, &self->link);
        update_descriptor(self);
    }
    pthread_mutex_unlock(&informer->mutex);
    return err;
}

lw_error *lw_handler_new(lw_handler **out, lw_informer *informer, lw_change_function *function,
                         void *argument, const lw_handler_options *options) {
    lw_handler *self = *out = ALLOC(lw_handler);
    if (!self)
        return error_out_of_memory();
    self->informer = lw_informer_ref(informer);
    self->function = function;
    self->argument = argument;
    self->descriptor = -1;
    condition_init(&self->work_came);

    lw_error *err = OPTIONS_READ(&self->options, options);
    backlog_init(&self->backlog, self->options.merges_changes);
    if (!err)
        err = start(self);
    if (err) {
        lw_handler_free(self);
        *out = NULL;
    }
    return err;
}

void lw_handler_free(lw_handler *handler) {
    if (!handler)
        return;
    lw_informer *informer = handler->informer;
    pthread_mutex_lock(&informer->mutex);
    handler->is_stopping = true;
    list_remove(&handler->link);
    condition_signal(&handler->work_came);
    condition_signal(&informer->has_room);
    pthread_mutex_unlock(&informer->mutex);

    thread_join(&handler->thread);
    if (handler->descriptor >= 0)
        close(handler->descriptor);
    backlog_destroy(&handler->backlog);
    alloc_free(handler);
    lw_informer_unref(informer);
}

bool lw_handler_has_synced(lw_handler *handler) {
    pthread_mutex_lock(&handler->informer->mutex);
    bool has_synced = handler->has_synced;
    pthread_mutex_unlock(&handler->informer->mutex);
    return has_synced;
}

lw_error *lw_handler_wait_for_sync(lw_context *ctx, lw_handler *handler) {
    return informer_wait_for_flag(ctx, handler->informer, &handler->has_synced);
}
