#include "lifecycle/crew.h"

enum {
    FIRST_RETRY_MS = 20,
    LONGEST_RETRY_MS = 30 * 1000,
};

lw_error *crew_prepare(crew *self, lw_context *ctx, const control *shared, crew_function *work,
                       void *argument) {
    *self = (crew){.shared = shared, .ctx = ctx, .work = work, .argument = argument};
    const lw_queue_options options = {
        .size = sizeof options,
        .first_retry_ms = FIRST_RETRY_MS,
        .longest_retry_ms = LONGEST_RETRY_MS,
    };
    return lw_queue_new(&self->queue, &options);
}

static void *take_keys(void *argument) {
    crew *self = argument;
    const char *key = NULL;
    lw_error *end = NULL;
    while (!(end = lw_queue_get(&key, self->ctx, self->queue))) {
        lw_error *err = self->work(self->ctx, key, self->argument);
        if (err)
            lw_queue_retry(self->queue, key);
        else
            lw_queue_forget(self->queue, key);
        if (!lw_error_is(err, ERROR_TOO_SOON) && !lw_context_is_done(self->ctx))
            control_report(self->shared, key, err);
        lw_error_free(err);
        lw_queue_done(self->queue, key);
    }
    lw_error_free(end);
    return NULL;
}

lw_error *crew_start(crew *self, int thread_count) {
    lw_error *err = NULL;
    while (!err && self->thread_count < thread_count) {
        err = control_start_thread(&self->threads[self->thread_count], take_keys, self);
        self->thread_count += !err;
    }
    return err;
}

void crew_give_up(crew *self, lw_error *err) {
    if (!err)
        return;
    control_report(self->shared, "", err);
    lw_error_free(err);
    lw_context_cancel(self->ctx);
}

void crew_add(crew *self, const char *key, int64_t delay_ms) {
    lw_error *err = delay_ms > 0 ? lw_queue_add_after(self->queue, key, delay_ms)
                                 : lw_queue_add(self->queue, key);
    crew_give_up(self, err);
}

void crew_stop(crew *self) {
    lw_context_cancel(self->ctx);
    while (self->thread_count > 0)
        pthread_join(self->threads[--self->thread_count], NULL);
}

void crew_destroy(crew *self) {
    lw_queue_free(self->queue);
}
