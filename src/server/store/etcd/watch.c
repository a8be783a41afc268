/* A watch is a task that opens one stream after another, each where the last one ended. */
#include "alloc.h"
#include "clock.h"
#include "errors.h"
#include "log.h"
#include "store/etcd/follower.h"

#include <inttypes.h>

enum {
    SILENCE_MS = 5000,
    /* Longer than an election or a quick restart of etcd, which watches should not notice. */
    CUT_OFF_MS = 20 * 1000,
    RETRY_PAUSE_MS = 50,
    REFUSAL_PAUSE_MS = 1000,
};

/* It belongs to the link's loop. */
typedef struct etcd_watch {
    store_watch base;
    store_listener listener;
    follower follower;
    etcd_epoch epoch;
    bool is_in_doubt;
    int64_t doubted_ms;
    bool is_cut_off;
    bool is_stopping;
    latch bell; /* ends a pause */
    job stop;
    latch told_to_stop;
    latch ended;
} etcd_watch;

static void set_cut_off(etcd_watch *self, bool is_cut_off) {
    if (self->is_cut_off != is_cut_off && self->listener.on_reach && !self->is_stopping)
        self->listener.on_reach(self->listener.context, is_cut_off);
    self->is_cut_off = is_cut_off;
}

static void set_doubt(etcd_watch *self, bool is_in_doubt) {
    if (is_in_doubt && !self->is_in_doubt)
        self->doubted_ms = clock_monotonic_ms();
    set_cut_off(self, is_in_doubt && clock_monotonic_ms() - self->doubted_ms >= CUT_OFF_MS);
    if (self->is_in_doubt != is_in_doubt)
        etcd_link_doubt(&self->follower.store->link, is_in_doubt);
    self->is_in_doubt = is_in_doubt;
}

static lw_error *deliver_next(etcd_watch *self) {
    arena arena = {0};
    store_events batch;
    int64_t before = self->follower.position;
    lw_error *err = follower_next(&batch, &self->follower, &arena, SILENCE_MS);
    if (!err && batch.revision > before && !self->is_stopping) {
        etcd_notice_rival(self->follower.store, &batch);
        epoch_events_inward(&self->epoch, &batch);
        self->listener.on_events(self->listener.context, &batch);
    }
    if (!err && self->follower.is_confirmed)
        set_doubt(self, false);
    arena_free(&arena);
    return err;
}

/* Silence is fine while there is nothing to tell. `due` is a revision that was known before it. */
static lw_error *judge_silence(etcd_watch *self, int64_t due) {
    if (!self->follower.is_confirmed)
        return lw_error_new(LW_ERROR_EXPIRED, "etcd does not show revision %" PRId64 " again",
                            self->follower.position);
    return due > self->follower.position ? etcd_unavailable_error("its watch has stalled") : NULL;
}

/* Returns why the stream ended. */
static lw_error *follow_stream(etcd_watch *self) {
    etcd_store *store = self->follower.store;
    int64_t connection = store->link.connections;
    lw_error *err = NULL;
    follower_open(&self->follower);
    while (!err) {
        int64_t due = store->newest_revision;
        err = deliver_next(self);
        if (lw_error_is(err, LW_ERROR_DEADLINE_EXCEEDED)) {
            lw_error_free(err);
            err = judge_silence(self, due);
        }
    }
    follower_close(&self->follower);
    if (lw_error_is(err, ETCD_ERROR_UNAVAILABLE) && !self->is_stopping &&
        connection == store->link.connections)
        etcd_link_move_on(&store->link, lw_error_message(err));
    return err;
}

/* Suspends. Older versions of etcd forget the deletions of the very revision that they are
 * compacted to, and so could not show it again. */
static lw_error *excuse_forgotten_deletions(follower *source) {
    if (!source->ends_in_deletion)
        return NULL;
    lw_error *err = etcd_probe(&(int64_t){0}, source->store, source->position - 1, true);
    if (lw_error_is(err, LW_ERROR_EXPIRED))
        source->fingerprint = 0;
    return lw_error_ignore(err, LW_ERROR_EXPIRED);
}

/* A stream would wait in silence for a revision that etcd no longer has. */
static lw_error *resume(etcd_watch *self) {
    etcd_store *store = self->follower.store;
    set_doubt(self, true);
    if (latch_wait_for(&self->bell, RETRY_PAUSE_MS) || !store->link.connection)
        return etcd_unavailable_error("there is no connection");
    int64_t current = 0;
    lw_error *err = etcd_probe(&current, store, self->follower.position, true);
    if (lw_error_is(err, STORE_ERROR_FUTURE))
        return lw_error_wrap(err, "etcd was restored or replaced");
    if (!err)
        err = excuse_forgotten_deletions(&self->follower);
    return err || self->is_stopping ? err : follow_stream(self);
}

static void set_unreadable(etcd_store *store, const lw_error *cause) {
    pthread_mutex_lock(&store->lock);
    lw_error_free(store->unreadable);
    store->unreadable = lw_error_is(cause, STORE_ERROR_UNREADABLE) ? error_copy(cause) : NULL;
    pthread_mutex_unlock(&store->lock);
}

/* What was known of etcd's history may no longer hold. */
static void lose(etcd_watch *self, const lw_error *cause) {
    etcd_store *store = self->follower.store;
    set_unreadable(store, cause);
    log_warn("the watch on etcd cannot go on", LOG_CAUSE(cause));
    store->losses++;
    store->compacted_revision = 0;
    store->newest_revision = 0;
    etcd_forget_excerpts(store);
    epoch_forget(store);
    self->listener.on_lost(self->listener.context);
}

static void run(void *argument) {
    etcd_watch *self = argument;
    lw_error *err = follow_stream(self);
    while (!self->is_stopping && lw_error_is(err, ETCD_ERROR_UNAVAILABLE)) {
        lw_error_free(err);
        err = resume(self);
    }
    set_doubt(self, true);
    if (lw_error_is(err, LW_ERROR_SYSTEM)) /* the next watch is likely to be refused as well */
        latch_wait_for(&self->bell, REFUSAL_PAUSE_MS);
    set_cut_off(self, false); /* its watchers are due a 410 */
    if (!self->is_stopping)
        lose(self, err);
    lw_error_free(err);
    set_doubt(self, false);
    latch_open(&self->ended);
}

lw_error *etcd_watch_start(store_watch **out, store *base, int64_t after, store_listener listener) {
    etcd_store *store = etcd_of(base);
    etcd_epoch epoch;
    lw_error *err = epoch_learn(&epoch, store);
    if (!err)
        err = epoch_position_outward(&after, &epoch, after);
    int64_t position = after > 0 ? after : 1;
    int64_t current = 0;
    if (!err)
        err = etcd_learn_compaction(store);
    if (!err)
        err = etcd_look_for_rival(store);
    if (!err)
        err = etcd_probe(&current, store, position, false);
    if (err)
        return err;

    set_unreadable(store, NULL);
    etcd_watch *self = ALLOC(etcd_watch);
    self->base.store = base;
    self->listener = listener;
    self->epoch = epoch;
    self->follower = (follower){store, position, !listener.ignores_previous};
    task_spawn(store->link.loop, run, self);
    *out = &self->base;
    return NULL;
}

static void stop(job *work) {
    etcd_watch *self = CONTAINER_OF(work, etcd_watch, stop);
    self->is_stopping = true;
    grpc_cancel(&self->follower.stream, "the watch is stopping");
    latch_open(&self->bell);
    latch_open(&self->told_to_stop);
}

void etcd_watch_stop(store_watch *base) {
    etcd_watch *self = CONTAINER_OF(base, etcd_watch, base);
    self->stop.run = stop;
    loop_post(etcd_of(base->store)->link.loop, &self->stop);
    latch_wait(&self->told_to_stop);
    latch_wait(&self->ended);
    alloc_free(self);
}
