#include "workloads/slow_start.h"

#include <pthread.h>

/* Enough that a server's commits are shared by many writes. */
enum {
    MOST_HELPERS = 63
};

typedef struct batch {
    size_t count;
    slow_start_function *function;
    void *argument;

    pthread_mutex_t mutex; /* guards the rest */
    size_t next;
    lw_error *err;
    pthread_t helpers[MOST_HELPERS];
    size_t helper_count;
} batch;

static void *work(void *argument) {
    batch *self = argument;
    pthread_mutex_lock(&self->mutex);
    while (!self->err && self->next < self->count) {
        size_t index = self->next++;
        pthread_mutex_unlock(&self->mutex);
        lw_error *err = self->function(index, self->argument);
        pthread_mutex_lock(&self->mutex);

        if (self->err)
            lw_error_free(err);
        else
            self->err = err;

        /* A thread that cannot be made only slows the rest. */
        bool needs_help = !self->err && self->count - self->next > 1;
        if (needs_help && self->helper_count < MOST_HELPERS &&
            pthread_create(&self->helpers[self->helper_count], NULL, work, self) == 0)
            self->helper_count++;
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

lw_error *slow_start(size_t count, slow_start_function *function, void *argument) {
    batch self = {.count = count, .function = function, .argument = argument};
    pthread_mutex_init(&self.mutex, NULL);
    work(&self); /* once it returns there is nothing to start, so no helper is added */
    for (size_t i = 0; i < self.helper_count; i++)
        pthread_join(self.helpers[i], NULL);
    pthread_mutex_destroy(&self.mutex);
    return self.err;
}
