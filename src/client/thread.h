/* The library's threads. They block every signal, so that a program's handlers run on its own. */
#pragma once

#include <listwatch/error.h>
#include <pthread.h>

/* Zeroed, it has not started. It must not move while it runs. */
typedef struct thread {
    pthread_t id;
    bool has_started;
    const char *name;
    void (*run)(void *argument);
    void *argument;
} thread;

/* `name` is a constant of at most 15 bytes, for debuggers. */
lw_error *thread_start(thread *self, const char *name, void (*run)(void *argument), void *argument);

/* Does nothing if it has not started. */
void thread_join(thread *self);
