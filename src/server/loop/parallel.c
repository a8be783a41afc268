#include "loop/parallel.h"

typedef struct crew {
    parallel_step *step;
    void *context;
    size_t count;
    size_t next;
    size_t working;
    lw_error *err;
    latch finished;
} crew;

static void work(void *argument) {
    crew *self = argument;
    while (!self->err && self->next < self->count) {
        lw_error *err = self->step(self->next++, self->context);
        if (self->err)
            lw_error_free(err);
        else
            self->err = err;
    }
    if (--self->working == 0)
        latch_open(&self->finished);
}

lw_error *parallel_for(loop *loop, size_t count, size_t width, parallel_step *step, void *context) {
    if (count == 0)
        return NULL;
    size_t tasks = width < count ? width : count;
    crew self = {.step = step, .context = context, .count = count, .working = tasks};
    for (size_t i = 0; i < tasks; i++)
        task_spawn(loop, work, &self);
    latch_wait(&self.finished);
    return self.err;
}
