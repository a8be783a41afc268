#include "store/embedded/worker.h"

#include "clock.h"
#include "errors.h"

#include <signal.h>

enum {
    NANOSECONDS_PER_MICROSECOND = 1000
};

lw_error *worker_start(worker *self, const char *name, void *(*body)(void *), embedded *store) {
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->has_news, NULL);
    list_init(&self->errands);

    /* Signals are for other threads. With SIGXFSZ blocked, a limit on file size fails the write
     * instead of ending the process. */
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int code = pthread_create(&self->thread, NULL, body, store);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code != 0)
        return error_from_errno(code, "cannot start the thread %s", name);
    pthread_setname_np(self->thread, name);
    self->is_started = true;
    return NULL;
}

void worker_stop(worker *self) {
    if (!self->is_started)
        return;
    pthread_mutex_lock(&self->lock);
    self->is_stopping = true;
    pthread_cond_signal(&self->has_news);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->has_news);
    pthread_mutex_destroy(&self->lock);
}

typedef struct nudge {
    job job;
    worker *target;
} nudge;

static void send_nudge(job *work) {
    pthread_cond_signal(&CONTAINER_OF(work, nudge, job)->target->has_news);
}

/* A loop wakes the worker only at the end of its turn, so that the writes of one turn share a
 * commit, instead of waiting for the first to have one to itself. */
lw_error *worker_call(worker *self, lw_error *(*run)(embedded *store, void *argument),
                      void *argument) {
    errand asked = {.run = run, .argument = argument};
    pthread_mutex_lock(&self->lock);
    list_append(&self->errands, &asked.link);
    bool is_news = ++self->errand_count >= self->awaited_count;
    pthread_mutex_unlock(&self->lock);
    nudge wake_up = {.job.run = send_nudge, .target = self};
    if (is_news && loop_current())
        loop_at_turn_end(&wake_up.job);
    else if (is_news)
        send_nudge(&wake_up.job);
    latch_wait(&asked.done);
    list_remove(&wake_up.job.link);
    return asked.err;
}

static void wait_for_news(worker *self, clockid_t clock, int64_t until_us) {
    if (until_us == INT64_MAX) {
        pthread_cond_wait(&self->has_news, &self->lock);
        return;
    }
    const struct timespec until = {
        .tv_sec = until_us / MICROSECONDS_PER_SECOND,
        .tv_nsec = until_us % MICROSECONDS_PER_SECOND * NANOSECONDS_PER_MICROSECOND,
    };
    pthread_cond_clockwait(&self->has_news, &self->lock, clock, &until);
}

bool worker_take(list *out, worker *self, int64_t until_unix_us) {
    pthread_mutex_lock(&self->lock);
    while (list_is_empty(&self->errands) && !self->is_stopping && clock_unix_us() < until_unix_us)
        wait_for_news(self, CLOCK_REALTIME, until_unix_us);
    list_append_all(out, &self->errands);
    self->errand_count = 0;
    bool goes_on = !self->is_stopping;
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

size_t worker_count_errands(worker *self) {
    pthread_mutex_lock(&self->lock);
    size_t count = self->errand_count;
    pthread_mutex_unlock(&self->lock);
    return count;
}

void worker_gather(worker *self, size_t count, int64_t most_us) {
    int64_t until_us = clock_monotonic_us() + most_us;
    pthread_mutex_lock(&self->lock);
    self->awaited_count = count;
    while (self->errand_count < count && clock_monotonic_us() < until_us)
        wait_for_news(self, CLOCK_MONOTONIC, until_us);
    self->awaited_count = 0;
    pthread_mutex_unlock(&self->lock);
}

void errand_answer(errand *self, lw_error *err) {
    list_remove(&self->link);
    self->err = err;
    latch_open(&self->done);
}

void errands_answer(list *errands, const lw_error *err) {
    list callers;
    list_init(&callers);
    for (list *link; (link = list_pop(errands));) {
        errand *asked = CONTAINER_OF(link, errand, link);
        asked->err = error_copy(err);
        latch_open_quietly(&asked->done, &callers);
    }
    tasks_wake(&callers);
}
