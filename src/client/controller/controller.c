/* A controller's life. */
#include "controller/controller.h"

#include "alloc.h"
#include "errors.h"
#include "options.h"

enum {
    DEFAULT_WRITE_WAIT_MS = 2 * 60 * 1000 /* long enough for a bookmark to settle any doubt */
};

static lw_error *add_trigger(lw_controller *self, trigger wanted) {
    if (!wanted.informer)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the informer is NULL");
    trigger *added = ALLOC(trigger);
    if (!added)
        return error_out_of_memory();

    pthread_mutex_lock(&self->mutex);
    bool is_running = self->is_running;
    if (!is_running) {
        *added = wanted;
        added->controller = self;
        added->next = self->triggers;
        lw_informer_ref(added->informer);
        self->triggers = added;
    }
    pthread_mutex_unlock(&self->mutex);
    if (!is_running)
        return NULL;
    alloc_free(added);
    return lw_error_new(LW_ERROR_BAD_INPUT, "a running controller cannot take another informer");
}

lw_error *lw_controller_owns(lw_controller *controller, lw_informer *informer,
                             lw_filter_function *filter) {
    return add_trigger(controller,
                       (trigger){.informer = informer, .type = TRIGGER_OWNER, .filter = filter});
}

lw_error *lw_controller_watches(lw_controller *controller, lw_informer *informer,
                                lw_key_function *map, lw_filter_function *filter) {
    return add_trigger(
        controller,
        (trigger){.informer = informer, .type = TRIGGER_MAPPED, .map = map, .filter = filter});
}

static lw_error *configure(lw_controller *self, const lw_controller_options *given) {
    lw_controller_options *options = &self->options;
    lw_error *err = OPTIONS_READ(options, given);
    if (err)
        return err;
    if (!self->reconcile)
        return lw_error_new(LW_ERROR_BAD_INPUT, "a controller needs a reconcile function");
    if (options->workers < 0 || options->resync_ms < 0 || options->timeout_ms < 0 ||
        options->write_wait_ms < 0)
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "workers, resync_ms, timeout_ms or write_wait_ms is negative");
    if (!options->workers)
        options->workers = 1;
    if (!options->write_wait_ms)
        options->write_wait_ms = DEFAULT_WRITE_WAIT_MS;

    return lw_queue_new(&self->queue, &(lw_queue_options){
                                          .size = sizeof(lw_queue_options),
                                          .first_retry_ms = options->first_retry_ms,
                                          .longest_retry_ms = options->longest_retry_ms,
                                      });
}

lw_error *lw_controller_new(lw_controller **out, lw_informer *informer,
                            lw_reconcile_function *reconcile, void *argument,
                            const lw_controller_options *options) {
    lw_controller *self = *out = ALLOC(lw_controller);
    if (!self)
        return error_out_of_memory();
    self->informer = informer; /* its trigger holds the reference */
    self->reconcile = reconcile;
    self->argument = argument;
    pthread_mutex_init(&self->mutex, NULL);
    list_init(&self->parked);
    condition_init(&self->news);

    lw_error *err = configure(self, options);
    if (!err)
        err = add_trigger(self, (trigger){.informer = informer,
                                          .type = TRIGGER_ITSELF,
                                          .filter = self->options.filter});
    if (err) {
        lw_controller_free(self);
        *out = NULL;
    }
    return err;
}

void lw_controller_free(lw_controller *controller) {
    if (!controller)
        return;
    controller_drop_parked_keys(controller);
    while (controller->triggers) {
        trigger *first = controller->triggers;
        controller->triggers = first->next;
        lw_informer_unref(first->informer);
        alloc_free(first);
    }
    lw_queue_free(controller->queue);
    pthread_mutex_destroy(&controller->mutex);
    alloc_free(controller);
}

lw_error *lw_controller_enqueue(lw_controller *controller, const char *key) {
    return lw_queue_add(controller->queue, key);
}

/* Returns what it was before. */
static bool set_running(lw_controller *self, bool is_running) {
    pthread_mutex_lock(&self->mutex);
    bool was_running = self->is_running;
    self->is_running = is_running;
    pthread_mutex_unlock(&self->mutex);
    return was_running;
}

static lw_error *run_workers(lw_controller *self) {
    thread *workers = alloc_zeroed((size_t)self->options.workers, sizeof *workers);
    if (!workers)
        return error_out_of_memory();
    lw_error *err = NULL;
    for (int i = 0; !err && i < self->options.workers; i++)
        err = thread_start(&workers[i], "lw-worker", controller_work, self);
    if (!err)
        controller_release_parked_keys(self);

    lw_context_cancel(self->ctx);
    for (int i = 0; i < self->options.workers; i++)
        thread_join(&workers[i]);
    alloc_free(workers);
    return err;
}

lw_error *lw_controller_run(lw_context *ctx, lw_controller *controller) {
    if (set_running(controller, true))
        return lw_error_new(LW_ERROR_BAD_INPUT, "the controller is running already");

    lw_error *err = lw_context_new(&controller->ctx, ctx);
    for (trigger *each = controller->triggers; !err && each; each = each->next)
        err = trigger_start(each);
    for (trigger *each = controller->triggers; !err && each; each = each->next)
        lw_error_free(lw_handler_wait_for_sync(ctx, each->handler)); /* only `ctx` can end it */
    if (!err && !lw_context_is_done(ctx))
        err = run_workers(controller);

    lw_context_cancel(controller->ctx);
    for (trigger *each = controller->triggers; each; each = each->next)
        trigger_stop(each);
    lw_context_free(controller->ctx);
    set_running(controller, false);
    return err;
}

typedef struct runner {
    thread thread;
    lw_context *ctx;
    lw_controller *controller;
    lw_error *err;
} runner;

static void run_one(void *argument) {
    runner *self = argument;
    self->err = lw_controller_run(self->ctx, self->controller);
    if (self->err)
        lw_context_cancel(self->ctx);
}

lw_error *lw_controller_run_all(lw_context *ctx, lw_controller *const *controllers, size_t count) {
    runner *runners = alloc_zeroed(count + 1, sizeof *runners);
    if (!runners)
        return error_out_of_memory();
    lw_context *shared = NULL;
    lw_error *err = lw_context_new(&shared, ctx);
    for (size_t i = 0; !err && i < count; i++) {
        runners[i] = (runner){.ctx = shared, .controller = controllers[i]};
        err = thread_start(&runners[i].thread, "lw-controller", run_one, &runners[i]);
    }
    if (!err)
        lw_context_sleep(shared, LW_FOREVER);

    if (err)
        lw_context_cancel(shared);
    for (size_t i = 0; i < count; i++) {
        thread_join(&runners[i].thread);
        if (err)
            lw_error_free(runners[i].err);
        else
            err = runners[i].err;
    }
    lw_context_free(shared);
    alloc_free(runners);
    return err;
}

lw_error *lw_controller_counters(lw_object **out, lw_controller *controller) {
    return lw_object_build(
        out,
        "{reconciles_total: %I, errors_total: %I, requeues_total: %I,"
        " reconcile_microseconds_total: %I, write_waits_total: %I, write_wait_timeouts_total: %I,"
        " queue_length: %I, active_workers: %I, keys_awaiting_writes: %I}",
        controller->counters.reconciles, controller->counters.errors, controller->counters.requeues,
        controller->counters.reconcile_us, controller->counters.write_waits,
        controller->counters.write_wait_timeouts, (int64_t)lw_queue_length(controller->queue),
        controller->counters.active_workers, controller->counters.parked_keys);
}
