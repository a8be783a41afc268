/* The scheduler's threads. Handlers tell the agenda what changed, one thread takes its turns, and
 * writers carry out what it decides. One mutex guards the agenda, and is never held during I/O.
 *
 * Lock order: that mutex, then a queue's or an informer's. */
#include "scheduler/scheduler.h"

#include "scheduler/agenda.h"
#include "scheduler/send.h"
#include "support.h"

#include <pthread.h>

enum {
    WRITER_COUNT = 32,
};

enum {
    SOURCE_NODES,
    SOURCE_PODS,
    SOURCE_CLAIMS,
    SOURCE_VOLUMES,
    SOURCE_CSI_NODES,
    SOURCE_COUNT,
};

typedef struct scheduler {
    const control *shared;
    lw_context *ctx; /* also ends with the first failure */
    lw_informer *informers[SOURCE_COUNT];
    lw_handler *handlers[SOURCE_COUNT];
    pthread_t writers[WRITER_COUNT];
    size_t writer_count;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t may_take_turn;
    agenda agenda;
    lw_error *failure;
} scheduler;

/* Locks, and says whether the agenda may still be used. */
static bool enter(scheduler *self) {
    pthread_mutex_lock(&self->mutex);
    return !self->failure;
}

/* Unlocks, and takes `err`. An agenda that missed a change could overcommit a node, so any error
 * ends this run, and the next starts from the caches again. */
static void leave(scheduler *self, lw_error *err) {
    if (err && !self->failure) {
        self->failure = err;
        lw_context_cancel(self->ctx);
    } else {
        lw_error_free(err);
    }
    if (self->failure || agenda_may_take_turn(&self->agenda))
        pthread_cond_signal(&self->may_take_turn);
    pthread_mutex_unlock(&self->mutex);
}

static const lw_object *new_state(const lw_change *change) {
    return lw_change_type(change) == LW_EVENT_DELETED ? NULL : lw_change_object(change);
}

static void on_node(const lw_change *change, void *argument) {
    scheduler *self = argument;
    lw_error *err = NULL;
    if (enter(self))
        err = agenda_note_node(&self->agenda, lw_change_key(change), new_state(change));
    leave(self, err);
}

static void on_pod(const lw_change *change, void *argument) {
    scheduler *self = argument;
    lw_error *err = NULL;
    if (enter(self))
        err = agenda_note_pod(&self->agenda, lw_change_key(change), new_state(change),
                              lw_change_is_initial(change));
    leave(self, err);
}

static void on_storage(const lw_change *change, void *argument) {
    (void)change;
    scheduler *self = argument;
    leave(self, enter(self) ? agenda_note_volumes(&self->agenda) : NULL);
}

static void write_pod(scheduler *self, const char *key) {
    pod_write write = {.key = key};
    lw_error *err = enter(self) ? agenda_begin_write(&write, &self->agenda, key) : NULL;
    bool is_due = !err && write.kind != WRITE_NOTHING;
    leave(self, err);

    lw_error *outcome = is_due ? scheduler_send(self->ctx, self->shared, &write) : NULL;
    if (outcome && !lw_context_is_done(self->ctx))
        control_report(self->shared, key, outcome);

    leave(self, enter(self) ? agenda_end_write(&self->agenda, &write, outcome) : NULL);
    lw_error_free(outcome);
    pod_write_release(&write);
}

static void *run_writer(void *argument) {
    scheduler *self = argument;
    const char *key = NULL;
    lw_error *err = NULL;
    while (!(err = lw_queue_get(&key, self->ctx, self->agenda.writes))) {
        write_pod(self, key);
        lw_queue_done(self->agenda.writes, key);
    }
    enter(self);
    leave(self, err); /* which wakes the thread that takes turns */
    return NULL;
}

/* It waits before it takes a key, or that key would overtake more urgent ones that come meanwhile.
 * Only a turn can make the agenda ask for another wait. */
static lw_error *take_turns(scheduler *self) {
    for (;;) {
        enter(self);
        while (!self->failure && !agenda_may_take_turn(&self->agenda))
            pthread_cond_wait(&self->may_take_turn, &self->mutex);
        leave(self, NULL);

        const char *key = NULL;
        lw_error *err = lw_queue_get(&key, self->ctx, self->agenda.turns);
        if (err)
            return err;
        leave(self, enter(self) ? agenda_take_turn(&self->agenda, key) : NULL);
        lw_queue_done(self->agenda.turns, key);
    }
}

static lw_error *follow_cluster(scheduler *self) {
    static const struct {
        const char *resource;
        lw_change_function *handle;
    } sources[SOURCE_COUNT] = {
        [SOURCE_NODES] = {NODES, on_node},
        [SOURCE_PODS] = {PODS, on_pod},
        [SOURCE_CLAIMS] = {CLAIMS, on_storage},
        [SOURCE_VOLUMES] = {VOLUMES, on_storage},
        [SOURCE_CSI_NODES] = {"storage.k8s.io/v1/csinodes", on_storage},
    };
    const lw_handler_options options = {.size = sizeof options, .merges_changes = true};
    lw_error *err = NULL;
    for (size_t i = 0; !err && i < SOURCE_COUNT; i++)
        err = control_informer(&self->informers[i], self->ctx, self->shared, sources[i].resource);
    self->agenda.cluster.claims = self->informers[SOURCE_CLAIMS];
    self->agenda.cluster.volumes = self->informers[SOURCE_VOLUMES];
    self->agenda.cluster.csi_nodes = self->informers[SOURCE_CSI_NODES];
    for (size_t i = 0; !err && i < SOURCE_COUNT; i++)
        err = lw_handler_new(&self->handlers[i], self->informers[i], sources[i].handle, self,
                             &options);
    for (size_t i = 0; !err && i < SOURCE_COUNT; i++)
        err = lw_handler_wait_for_sync(self->ctx, self->handlers[i]);
    return err;
}

static lw_error *start_writers(scheduler *self) {
    for (; self->writer_count < WRITER_COUNT; self->writer_count++) {
        lw_error *err = control_start_thread(&self->writers[self->writer_count], run_writer, self);
        if (err)
            return err;
    }
    return NULL;
}

static void stop(scheduler *self) {
    for (size_t i = 0; i < self->writer_count; i++)
        pthread_join(self->writers[i], NULL);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        lw_handler_free(self->handlers[i]);
        lw_informer_unref(self->informers[i]);
    }
    agenda_destroy(&self->agenda);
    lw_context_free(self->ctx);
    pthread_cond_destroy(&self->may_take_turn);
    pthread_mutex_destroy(&self->mutex);
}

lw_error *scheduler_run(lw_context *ctx, const control *shared) {
    scheduler self = {.shared = shared};
    pthread_mutex_init(&self.mutex, NULL);
    pthread_cond_init(&self.may_take_turn, NULL);
    lw_error *err = agenda_init(&self.agenda, shared->scheduler_name);
    if (!err)
        err = lw_context_new(&self.ctx, ctx);
    if (!err)
        err = follow_cluster(&self);
    if (!err)
        err = start_writers(&self);
    if (!err)
        err = take_turns(&self);

    enter(&self);
    leave(&self, err);
    stop(&self);
    if (!lw_context_is_done(ctx))
        return self.failure;
    lw_error_free(self.failure);
    return NULL;
}
