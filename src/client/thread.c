#include "thread.h"

#include "errors.h"

#include <signal.h>

static void *enter(void *argument) {
    const thread *self = argument;
    pthread_setname_np(pthread_self(), self->name);
    self->run(self->argument);
    return NULL;
}

lw_error *thread_start(thread *self, const char *name, void (*run)(void *argument),
                       void *argument) {
    *self = (thread){.name = name, .run = run, .argument = argument};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&self->id, NULL, enter, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    self->has_started = failure == 0;
    return failure ? error_from_errno(failure, "cannot start the thread %s", name) : NULL;
}

void thread_join(thread *self) {
    if (self->has_started)
        pthread_join(self->id, NULL);
    self->has_started = false;
}
