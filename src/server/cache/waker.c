/* Carries wake-ups to a loop, however many they are, in one job. A loop has a waker for as long as
 * it has watchers or the job is due. The lock order is in internal.h. */
#include "alloc.h"
#include "cache/watcher_internal.h"

static _Thread_local waker *current;

/* A callback may close any watcher, which takes that one out of `woken`. */
static void wake_watchers(job *work) {
    waker *self = CONTAINER_OF(work, waker, job);
    list woken;
    list_init(&woken);
    pthread_mutex_lock(&self->lock);
    list_append_all(&woken, &self->woken);
    self->is_due = false;
    pthread_mutex_unlock(&self->lock);

    self->users++;
    for (list *link; (link = list_pop(&woken));) {
        watcher *next = CONTAINER_OF(link, watcher, link);
        next->is_parked = false;
        next->wake(next->context);
    }
    waker_release(self);
}

waker *waker_take(void) {
    if (!current) {
        current = ALLOC(waker);
        current->loop = loop_current();
        current->job.run = wake_watchers;
        list_init(&current->behind);
        list_init(&current->woken);
        pthread_mutex_init(&current->lock, NULL);
        loop_hold(current->loop);
    }
    current->users++;
    return current;
}

void waker_release(waker *self) {
    if (--self->users > 0)
        return;
    pthread_mutex_lock(&self->lock);
    bool is_due = self->is_due;
    pthread_mutex_unlock(&self->lock);
    if (is_due)
        return; /* the job will come back here */
    loop_release(self->loop);
    pthread_mutex_destroy(&self->lock);
    alloc_free(self);
    current = NULL;
}

void waker_add_woken(watcher *woken, list *wakers) {
    waker *self = woken->waker;
    pthread_mutex_lock(&self->lock);
    list_append(&self->woken, &woken->link);
    if (!self->is_due)
        list_append(wakers, &self->job.link);
    self->is_due = true;
    pthread_mutex_unlock(&self->lock);
}

void wakers_post(list *wakers) {
    for (list *link; (link = list_pop(wakers));) {
        waker *self = CONTAINER_OF(link, waker, job.link);
        loop_post(self->loop, &self->job);
    }
}
