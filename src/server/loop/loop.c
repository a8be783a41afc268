#include "loop/loop.h"

#include "alloc.h"
#include "errors.h"
#include "loop/fiber.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct loop {
    uv_loop_t uv;
    pthread_t thread;

    pthread_mutex_t lock; /* guards posted */
    list posted;
    /* An eventfd. Up to libuv 1.44, a loop that uv_async_send() has woken spins until that call has
     * returned, which takes long if the loop has just taken the caller's core. */
    int bell;
    uv_poll_t doorbell;       /* keeps the loop alive while there are holds */
    pthread_rwlock_t ringing; /* shared by those who ring it, so that it is not closed under them */
    bool has_posted_to_itself; /* without ringing: the end of the turn looks instead */
    size_t holds;
    job last_job;

    list turn_end;
    list turn_last;
    uv_idle_t before_poll; /* active while the turn's end has work, lest the loop sleep */
    uv_check_t after_poll;
};

static _Thread_local loop *current;

static void run_jobs(list *jobs) {
    for (list *link; (link = list_pop(jobs));) {
        job *work = CONTAINER_OF(link, job, link);
        work->run(work);
    }
}

static void run_posted(loop *self) {
    list jobs;
    list_init(&jobs);
    self->has_posted_to_itself = false;
    pthread_mutex_lock(&self->lock);
    list_append_all(&jobs, &self->posted);
    pthread_mutex_unlock(&self->lock);
    run_jobs(&jobs);
}

static void answer_doorbell(uv_poll_t *doorbell, int status, int ready) {
    (void)status;
    (void)ready;
    loop *self = CONTAINER_OF(doorbell, loop, doorbell);
    eventfd_read(self->bell, &(eventfd_t){0});
    run_posted(self);
}

static void stay_awake(uv_idle_t *idle) {
    (void)idle;
}

/* A job that queues itself again waits for the next turn, so none can starve the sockets. */
static void end_turn(uv_check_t *check) {
    loop *self = CONTAINER_OF(check, loop, after_poll);
    if (self->has_posted_to_itself)
        run_posted(self);

    list jobs;
    list_init(&jobs);
    list_append_all(&jobs, &self->turn_end);
    list_append_all(&jobs, &self->turn_last);
    run_jobs(&jobs);
    if (list_is_empty(&self->turn_end) && list_is_empty(&self->turn_last) &&
        !self->has_posted_to_itself)
        uv_idle_stop(&self->before_poll);
}

static void *run(void *argument) {
    loop *self = argument;
    current = self;
    uv_run(&self->uv, UV_RUN_DEFAULT);

    pthread_rwlock_wrlock(&self->ringing); /* the last job may have run before its poster rang */
    pthread_rwlock_unlock(&self->ringing);
    uv_close((uv_handle_t *)&self->doorbell, NULL);
    uv_close((uv_handle_t *)&self->before_poll, NULL);
    uv_close((uv_handle_t *)&self->after_poll, NULL);
    uv_run(&self->uv, UV_RUN_DEFAULT);
    uv_loop_close(&self->uv);
    close(self->bell);
    fiber_free_spares();
    return NULL;
}

lw_error *loop_start(loop **out, const char *thread_name) {
    loop *self = ALLOC(loop);
    self->bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    int failure = self->bell < 0 ? errno : -uv_loop_init(&self->uv);
    if (!failure)
        failure = -uv_poll_init(&self->uv, &self->doorbell, self->bell);
    if (!failure) {
        pthread_mutex_init(&self->lock, NULL);
        pthread_rwlock_init(&self->ringing, NULL);
        list_init(&self->posted);
        list_init(&self->turn_end);
        list_init(&self->turn_last);
        self->holds = 1; /* until loop_finish() */
        uv_poll_start(&self->doorbell, UV_READABLE, answer_doorbell);
        uv_idle_init(&self->uv, &self->before_poll);
        uv_check_init(&self->uv, &self->after_poll);
        uv_check_start(&self->after_poll, end_turn);
        uv_unref((uv_handle_t *)&self->after_poll);
        failure = pthread_create(&self->thread, NULL, run, self);
    }
    if (failure) {
        if (self->bell >= 0)
            close(self->bell);
        alloc_free(self);
        return error_from_errno(failure, "cannot start an event loop");
    }
    pthread_setname_np(self->thread, thread_name);
    *out = self;
    return NULL;
}

static void release_first_hold(job *work) {
    loop_release(CONTAINER_OF(work, loop, last_job));
}

void loop_finish(loop *self) {
    if (!self)
        return;
    self->last_job.run = release_first_hold;
    loop_post(self, &self->last_job);
    pthread_join(self->thread, NULL);
    pthread_rwlock_destroy(&self->ringing);
    pthread_mutex_destroy(&self->lock);
    alloc_free(self);
}

loop *loop_current(void) {
    return current;
}

uv_loop_t *loop_uv(loop *self) {
    return &self->uv;
}

void loop_hold(loop *self) {
    if (self->holds++ == 0)
        uv_ref((uv_handle_t *)&self->doorbell);
}

void loop_release(loop *self) {
    if (--self->holds == 0)
        uv_unref((uv_handle_t *)&self->doorbell);
}

/* It rings outside the lock, which is the first thing that the woken loop asks for. */
void loop_post_all(loop *self, list *jobs) {
    bool is_own = self == current;
    pthread_mutex_lock(&self->lock);
    bool must_ring = !is_own && list_is_empty(&self->posted);
    if (must_ring)
        pthread_rwlock_rdlock(&self->ringing);
    list_append_all(&self->posted, jobs);
    pthread_mutex_unlock(&self->lock);

    if (must_ring) {
        eventfd_write(self->bell, 1);
        pthread_rwlock_unlock(&self->ringing);
    } else if (is_own) {
        self->has_posted_to_itself = true;
        uv_idle_start(&self->before_poll, stay_awake);
    }
}

void loop_post(loop *self, job *work) {
    list jobs;
    list_init(&jobs);
    list_append(&jobs, &work->link);
    loop_post_all(self, &jobs);
}

static void queue_in_turn(list *queue, job *work) {
    if (list_is_linked(&work->link))
        return;
    list_append(queue, &work->link);
    uv_idle_start(&current->before_poll, stay_awake);
}

void loop_at_turn_end(job *work) {
    queue_in_turn(&current->turn_end, work);
}

void loop_last_in_turn(job *work) {
    queue_in_turn(&current->turn_last, work);
}

static void expire_timer(uv_timer_t *handle) {
    timer *self = handle->data;
    timer_cancel(self);
    self->expire(self);
}

void timer_set(timer *self, int64_t delay_ms, void (*expire)(timer *self)) {
    if (!self->handle) { /* on the heap, because libuv closes it after its owner may be gone */
        self->handle = ALLOC(uv_timer_t);
        uv_timer_init(&current->uv, self->handle);
        self->handle->data = self;
    }
    self->expire = expire;
    uv_timer_start(self->handle, expire_timer, delay_ms > 0 ? (uint64_t)delay_ms : 0, 0);
}

static void free_handle(uv_handle_t *handle) {
    alloc_free(handle);
}

void timer_cancel(timer *self) {
    if (self->handle)
        uv_close((uv_handle_t *)self->handle, free_handle);
    self->handle = NULL;
}
