#include "loop/task.h"

#include "alloc.h"
#include "clock.h"
#include "loop/fiber.h"

#include <pthread.h>

struct task {
    loop *loop;
    job resume;
    fiber *fiber; /* NULL until it begins */
    void (*body)(void *argument);
    void *argument;
};

/* Whoever waits at a latch. It lives on their stack. */
typedef struct sleeper {
    latch *latch;
    task *task;           /* if NULL, a plain thread waits */
    pthread_cond_t woken; /* for a thread */
    timer deadline;       /* for a task */
} sleeper;

enum {
    NO_TIMEOUT = -1
};

/* Guards the fields of every latch. It is held for a few instructions, and outlives them all, so a
 * waiter may free its latch while the opener is still leaving. */
static pthread_mutex_t latch_lock = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local task *running;

static void resume(job *work) {
    task *self = CONTAINER_OF(work, task, resume);
    if (!self->fiber) {
        self->fiber = fiber_new(self->body, self->argument);
        loop_hold(self->loop);
    }

    running = self;
    bool has_finished = fiber_resume(self->fiber);
    running = NULL;
    if (has_finished) {
        loop_release(self->loop);
        alloc_free(self);
    }
}

void task_spawn(loop *loop, void (*body)(void *argument), void *argument) {
    task *self = ALLOC(task);
    *self = (task){.loop = loop, .resume.run = resume, .body = body, .argument = argument};
    loop_post(loop, &self->resume);
}

void task_yield(void) {
    task *self = running;
    if (!self)
        return;
    loop_post(self->loop, &self->resume);
    fiber_suspend(self->fiber);
}

static task *task_at(list *link) {
    return CONTAINER_OF(link, task, resume.link);
}

void tasks_wake(list *tasks) {
    while (!list_is_empty(tasks)) {
        loop *target = task_at(tasks->next)->loop;
        list jobs;
        list_init(&jobs);
        LIST_EACH(link, tasks) {
            if (task_at(link)->loop == target) {
                list_remove(link);
                list_append(&jobs, link);
            }
        }
        loop_post_all(target, &jobs);
    }
}

/* Whoever takes the sleeper off its latch wakes it, so it is woken once. */
static void take_sleeper(latch *self, list *tasks) {
    sleeper *waiting = self->sleeper;
    self->sleeper = NULL;
    if (waiting && waiting->task)
        list_append(tasks, &waiting->task->resume.link);
    else if (waiting)
        pthread_cond_signal(&waiting->woken);
}

void latch_open_quietly(latch *self, list *tasks) {
    pthread_mutex_lock(&latch_lock);
    self->is_open = true;
    take_sleeper(self, tasks);
    pthread_mutex_unlock(&latch_lock);
}

void latch_open(latch *self) {
    list tasks;
    list_init(&tasks);
    latch_open_quietly(self, &tasks);
    tasks_wake(&tasks);
}

static void give_up(timer *deadline) {
    list tasks;
    list_init(&tasks);
    pthread_mutex_lock(&latch_lock);
    take_sleeper(CONTAINER_OF(deadline, sleeper, deadline)->latch, &tasks);
    pthread_mutex_unlock(&latch_lock);
    tasks_wake(&tasks);
}

/* Like its sibling, it is entered and left with latch_lock held. */
static void suspend_task(sleeper *self, int64_t timeout_ms) {
    pthread_mutex_unlock(&latch_lock);
    if (timeout_ms != NO_TIMEOUT)
        timer_set(&self->deadline, timeout_ms, give_up);
    fiber_suspend(self->task->fiber);
    timer_cancel(&self->deadline);
    pthread_mutex_lock(&latch_lock);
}

static void block_thread(sleeper *self, int64_t timeout_ms) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->woken, &attributes);
    pthread_condattr_destroy(&attributes);

    int64_t until_ms = clock_monotonic_ms() + timeout_ms;
    const struct timespec until = {
        .tv_sec = until_ms / MILLISECONDS_PER_SECOND,
        .tv_nsec = until_ms % MILLISECONDS_PER_SECOND * 1000 * MICROSECONDS_PER_MILLISECOND,
    };
    int timed_out = 0;
    while (!self->latch->is_open && !timed_out) {
        timed_out = timeout_ms == NO_TIMEOUT
                        ? pthread_cond_wait(&self->woken, &latch_lock)
                        : pthread_cond_timedwait(&self->woken, &latch_lock, &until);
    }
    pthread_cond_destroy(&self->woken);
}

static bool wait_at(latch *self, int64_t timeout_ms) {
    pthread_mutex_lock(&latch_lock);
    if (!self->is_open) {
        sleeper waiting = {.latch = self, .task = running};
        self->sleeper = &waiting;
        if (waiting.task)
            suspend_task(&waiting, timeout_ms);
        else
            block_thread(&waiting, timeout_ms);
        self->sleeper = NULL;
    }
    bool is_open = self->is_open;
    pthread_mutex_unlock(&latch_lock);
    return is_open;
}

void latch_wait(latch *self) {
    wait_at(self, NO_TIMEOUT);
}

bool latch_wait_for(latch *self, int64_t timeout_ms) {
    return wait_at(self, timeout_ms > 0 ? timeout_ms : 0);
}
