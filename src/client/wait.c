/* Each sleeper has a bell of its own, which a condition, a context or the virtual clock rings:
 * sem_post() is the one wake-up that a signal handler may use.
 *
 * Lock order: a caller's mutex, then the virtual clock's. */
#include "context.h"

#include "clock.h"

#include <errno.h>
#include <stdatomic.h>
#include <time.h>

enum {
    NANOSECONDS_PER_MILLISECOND = 1000000
};

typedef struct sleeper {
    bell bell;
    int64_t deadline;
    bool is_signalled;
    list in_condition; /* or in the list of those that are due to wake */
    list in_clock;
} sleeper;

static struct {
    atomic_bool is_enabled;
    _Atomic int64_t now;
    pthread_mutex_t mutex;
    pthread_cond_t has_new_sleeper;
    list sleepers;
} virtual_clock = {
    .mutex = PTHREAD_MUTEX_INITIALIZER,
    .has_new_sleeper = PTHREAD_COND_INITIALIZER,
    .sleepers = {&virtual_clock.sleepers, &virtual_clock.sleepers},
};

int64_t library_now_ms(void) {
    return virtual_clock.is_enabled ? virtual_clock.now : clock_monotonic_ms();
}

int64_t library_deadline_after(int64_t milliseconds) {
    int64_t deadline = 0;
    return __builtin_add_overflow(library_now_ms(), milliseconds, &deadline) ? LW_FOREVER
                                                                             : deadline;
}

static void sleep_until_rung(sleeper *self) {
    while (sem_wait(&self->bell.semaphore) != 0 && errno == EINTR)
        continue;
    self->bell.unheard--;
}

static void sleep_on_real_clock(sleeper *self) {
    const struct timespec until = {
        .tv_sec = self->deadline / MILLISECONDS_PER_SECOND,
        .tv_nsec = self->deadline % MILLISECONDS_PER_SECOND * NANOSECONDS_PER_MILLISECOND,
    };
    int result = 0;
    do {
        result = sem_clockwait(&self->bell.semaphore, CLOCK_MONOTONIC, &until);
    } while (result != 0 && errno == EINTR);
    /* ThreadSanitizer does not know this call, so the ring is left for sleeper_destroy() to hear.
     */
    if (result == 0)
        sem_post(&self->bell.semaphore);
}

static void sleep_on_virtual_clock(sleeper *self) {
    pthread_mutex_lock(&virtual_clock.mutex);
    if (virtual_clock.now < self->deadline) {
        list_append(&virtual_clock.sleepers, &self->in_clock);
        pthread_cond_broadcast(&virtual_clock.has_new_sleeper);
        pthread_mutex_unlock(&virtual_clock.mutex);
        sleep_until_rung(self);
        pthread_mutex_lock(&virtual_clock.mutex);
        list_remove(&self->in_clock);
    }
    pthread_mutex_unlock(&virtual_clock.mutex);
}

static void sleeper_init(sleeper *self, const lw_context *ctx, int64_t deadline) {
    int64_t limit = context_deadline(ctx);
    *self = (sleeper){.deadline = deadline < limit ? deadline : limit};
    sem_init(&self->bell.semaphore, 0, 0);
}

/* One that woke for another reason may find that a signal is still on its way. */
static void sleeper_destroy(sleeper *self) {
    while (self->bell.unheard > 0)
        sleep_until_rung(self);
    sem_destroy(&self->bell.semaphore);
}

static void sleeper_sleep(sleeper *self, lw_context *ctx) {
    context_listener listener = {.bell = &self->bell};
    context_listen(ctx, &listener);
    if (!lw_context_is_done(ctx)) {
        if (self->deadline == LW_FOREVER)
            sleep_until_rung(self);
        else if (virtual_clock.is_enabled)
            sleep_on_virtual_clock(self);
        else
            sleep_on_real_clock(self);
    }
    context_stop_listening(ctx, &listener);
}

bool lw_context_sleep(lw_context *ctx, int64_t milliseconds) {
    sleeper self;
    sleeper_init(&self, ctx, library_deadline_after(milliseconds));
    sleeper_sleep(&self, ctx);
    sleeper_destroy(&self);
    return !lw_context_is_done(ctx);
}

void condition_init(condition *self) {
    list_init(&self->sleepers);
}

bool condition_wait(condition *self, pthread_mutex_t *mutex, lw_context *ctx, int64_t deadline) {
    sleeper waiting;
    sleeper_init(&waiting, ctx, deadline);
    list_append(&self->sleepers, &waiting.in_condition);

    pthread_mutex_unlock(mutex);
    sleeper_sleep(&waiting, ctx);
    pthread_mutex_lock(mutex);

    if (!waiting.is_signalled)
        list_remove(&waiting.in_condition);
    sleeper_destroy(&waiting);
    return waiting.is_signalled;
}

void condition_signal_later(condition *self, list *due) {
    list *link = list_pop(&self->sleepers);
    if (!link)
        return;
    sleeper *first = CONTAINER_OF(link, sleeper, in_condition);
    first->is_signalled = true;
    first->bell.unheard++;
    list_append(due, link);
}

static void wake(list *due) {
    for (list *link; (link = list_pop(due));)
        sem_post(&CONTAINER_OF(link, sleeper, in_condition)->bell.semaphore);
}

void unlock_and_wake(pthread_mutex_t *mutex, list *due) {
    pthread_mutex_unlock(mutex);
    wake(due);
}

void condition_signal(condition *self) {
    list due;
    list_init(&due);
    condition_signal_later(self, &due);
    wake(&due);
}

void condition_broadcast(condition *self) {
    while (!list_is_empty(&self->sleepers))
        condition_signal(self);
}

void virtual_clock_enable(bool is_enabled) {
    virtual_clock.now = clock_monotonic_ms();
    virtual_clock.is_enabled = is_enabled;
}

void virtual_clock_advance(int64_t milliseconds) {
    pthread_mutex_lock(&virtual_clock.mutex);
    virtual_clock.now += milliseconds;
    LIST_EACH(link, &virtual_clock.sleepers) {
        sleeper *waiting = CONTAINER_OF(link, sleeper, in_clock);
        if (waiting->deadline <= virtual_clock.now) {
            list_remove(link);
            bell_ring(&waiting->bell);
        }
    }
    pthread_mutex_unlock(&virtual_clock.mutex);
}

static size_t count_sleepers(int64_t *nearest) {
    size_t count = 0;
    *nearest = LW_FOREVER;
    LIST_EACH(link, &virtual_clock.sleepers) {
        int64_t remaining = CONTAINER_OF(link, sleeper, in_clock)->deadline - virtual_clock.now;
        if (remaining < *nearest)
            *nearest = remaining;
        count++;
    }
    return count;
}

int64_t virtual_clock_await_sleepers(size_t count) {
    int64_t nearest = 0;
    pthread_mutex_lock(&virtual_clock.mutex);
    while (count_sleepers(&nearest) < count)
        pthread_cond_wait(&virtual_clock.has_new_sleeper, &virtual_clock.mutex);
    pthread_mutex_unlock(&virtual_clock.mutex);
    return nearest;
}
