/* One reconcile, from the moment that a worker takes its key until the key is given back. */
#include "alloc.h"
#include "clock.h"
#include "controller/controller.h"
#include "controller/writes.h"
#include "errors.h"

struct lw_request {
    lw_controller *controller;
    const char *key; /* borrowed from the queue */
    lw_object *object;
    lw_context *ctx;
    int64_t requeue_ms;

    writes writes;
    list in_parked;
    int64_t give_up_at;
};

const char *lw_request_key(const lw_request *request) {
    return request->key;
}

const lw_object *lw_request_object(const lw_request *request) {
    return request->object;
}

void lw_request_requeue_after(lw_request *request, int64_t milliseconds) {
    if (milliseconds < request->requeue_ms)
        request->requeue_ms = milliseconds;
}

void lw_request_hold_for(lw_request *request, int64_t milliseconds) {
    writes_hold_for(&request->writes, milliseconds);
}

/* Takes `err`. */
static void report(const lw_controller *self, const char *key, lw_error *err) {
    if (self->options.on_error)
        self->options.on_error(key, err, self->argument);
    lw_error_free(err);
}

/* Takes `err`. A reconcile that the end of the run cut short is left for the next run. */
static void record_failure(lw_controller *self, const char *key, lw_error *err) {
    if (lw_context_is_done(self->ctx)) {
        lw_error_free(err);
        lw_error_free(lw_queue_add(self->queue, key));
        return;
    }
    self->counters.errors++;
    lw_queue_retry(self->queue, key);
    report(self, key, err);
}

static void on_write(const write_report *write, void *argument) {
    lw_request *request = argument;
    for (const trigger *each = request->controller->triggers; each; each = each->next)
        writes_note(&request->writes, request->ctx, each->informer, write);
}

static lw_error *call_reconcile(lw_controller *self, lw_request *request) {
    int64_t timeout_ms = self->options.timeout_ms ? self->options.timeout_ms : LW_FOREVER;
    lw_error *err = lw_context_with_timeout(&request->ctx, self->ctx, timeout_ms);
    if (err)
        return err;
    context_observe_writes(request->ctx, on_write, request);
    lw_informer_get(&request->object, self->informer, request->key);

    self->counters.active_workers++;
    int64_t began_us = clock_monotonic_us();
    err = self->reconcile(request->ctx, request, self->argument);
    self->counters.reconcile_us += clock_monotonic_us() - began_us;
    self->counters.active_workers--;
    self->counters.reconciles++;

    lw_object_unref(request->object);
    lw_context_free(request->ctx);
    return err;
}

static void finish(lw_request *request) {
    lw_queue_done(request->controller->queue, request->key);
    writes_destroy(&request->writes);
    alloc_free(request);
}

/* 0 if the key may go; or else when to look again, if no informer has news before. */
static int64_t wait_until(lw_request *request) {
    lw_controller *self = request->controller;
    const lw_informer *laggard = writes_find_laggard(&request->writes);
    int64_t now = library_now_ms();
    if (!laggard)
        return request->writes.held_until > now ? request->writes.held_until : 0;
    if (request->give_up_at > now)
        return request->give_up_at;

    self->counters.write_wait_timeouts++;
    report(self, request->key,
           lw_error_new(LW_ERROR_DEADLINE_EXCEEDED,
                        "the informer of %s has not shown the writes of the last reconcile",
                        laggard->source->resource->name));
    return 0;
}

static void park(lw_controller *self, lw_request *request) {
    self->counters.write_waits++;
    self->counters.parked_keys++;
    pthread_mutex_lock(&self->mutex);
    list_append(&self->parked, &request->in_parked);
    self->has_news = true;
    condition_signal(&self->news);
    pthread_mutex_unlock(&self->mutex);
}

static void work_on(lw_controller *self, const char *key) {
    lw_request *request = ALLOC(lw_request);
    if (!request) {
        record_failure(self, key, error_out_of_memory());
        lw_queue_done(self->queue, key);
        return;
    }
    *request = (lw_request){.controller = self, .key = key, .requeue_ms = LW_FOREVER};
    writes_init(&request->writes);

    lw_error *err = call_reconcile(self, request);
    if (err)
        record_failure(self, key, err);
    else
        lw_queue_forget(self->queue, key);
    if (request->requeue_ms != LW_FOREVER) {
        self->counters.requeues++;
        lw_error_free(lw_queue_add_after(self->queue, key, request->requeue_ms)); /* cannot fail */
    }

    request->give_up_at = library_deadline_after(self->options.write_wait_ms);
    if (wait_until(request))
        park(self, request);
    else
        finish(request);
}

void controller_work(void *controller) {
    lw_controller *self = controller;
    const char *key = NULL;
    lw_error *err = NULL;
    while (!(err = lw_queue_get(&key, self->ctx, self->queue)))
        work_on(self, key);
    lw_error_free(err);
}

void controller_note_progress(void *controller) {
    lw_controller *self = controller;
    if (self->counters.parked_keys == 0)
        return;
    pthread_mutex_lock(&self->mutex);
    self->has_news = true;
    condition_signal(&self->news);
    pthread_mutex_unlock(&self->mutex);
}

/* Returns when to look again. */
static int64_t release_those_ready(lw_controller *self, list *requests) {
    int64_t earliest = LW_FOREVER;
    LIST_EACH(link, requests) {
        lw_request *request = CONTAINER_OF(link, lw_request, in_parked);
        int64_t until = wait_until(request);
        if (until == 0) {
            list_remove(link);
            self->counters.parked_keys--;
            finish(request);
        } else if (until < earliest) {
            earliest = until;
        }
    }
    return earliest;
}

void controller_release_parked_keys(lw_controller *self) {
    list taken; /* informers are locked to check them, which the lock order forbids under ours */
    list_init(&taken);
    pthread_mutex_lock(&self->mutex);
    while (!lw_context_is_done(self->ctx)) {
        list_append_all(&taken, &self->parked);
        self->has_news = false;
        pthread_mutex_unlock(&self->mutex);
        int64_t deadline = release_those_ready(self, &taken);
        pthread_mutex_lock(&self->mutex);
        if (!self->has_news)
            condition_wait(&self->news, &self->mutex, self->ctx, deadline);
    }
    list_append_all(&self->parked, &taken);
    pthread_mutex_unlock(&self->mutex);
}

void controller_drop_parked_keys(lw_controller *self) {
    for (list *link; (link = list_pop(&self->parked));)
        finish(CONTAINER_OF(link, lw_request, in_parked));
}
