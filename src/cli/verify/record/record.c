/* A run is: one write, to show that the cluster takes them; the load; a last write, which every
 * watch must reach; and a last list from each server. So a write that was lost at the very end is
 * missed as surely as any other. */
#include "internal.h"

#include "../check/check.h"
#include "clock.h"
#include "errors.h"

#include <inttypes.h>

enum {
    LISTER_COUNT = 2,
    WATCHER_COUNT = 5,
    POLL_MS = 50,
};

typedef struct cast {
    actor director; /* the calling thread, which writes while the writers do not */
    actor writers[WRITER_COUNT];
    actor listers[LISTER_COUNT];
    actor watchers[WATCHER_COUNT];
} cast;

static lw_error *start(actor *actors, int count, actor *director, const char *name,
                       void (*run)(void *actor)) {
    lw_error *err = NULL;
    for (int i = 0; i < count && !err; i++) {
        actors[i] = (actor){.recording = director->recording, .index = i};
        actors[i].random = (uint64_t)actor_random_below(director, INT32_MAX);
        err = thread_start(&actors[i].thread, name, run, &actors[i]);
    }
    return err;
}

static void join(actor *actors, int count) {
    for (int i = 0; i < count; i++)
        thread_join(&actors[i].thread);
}

static lw_context *patience(const verify_plan *plan, lw_context *parent) {
    lw_context *ctx = NULL;
    lw_error_free(lw_context_with_timeout(&ctx, parent, plan->patience_ms));
    return ctx;
}

/* Takes `ctx`. */
static lw_error *insist_on_write(int64_t *version, actor *director, lw_context *ctx) {
    size_t server_count = director->recording->plan->clients.count;
    lw_error *err = NULL;
    for (size_t attempt = 0;; attempt++) {
        err = actor_write_selected(version, director, (int)(attempt % server_count));
        if (!err || !lw_context_sleep(ctx, PAUSE_AFTER_FAILURE_MS))
            break;
        lw_error_free(err);
    }
    lw_context_free(ctx);
    return err;
}

static bool has_enough(recording *self) {
    pthread_mutex_lock(&self->lock);
    tally tally = verify_tally(self->observed);
    pthread_mutex_unlock(&self->lock);
    buffer lack = {0};
    bool is_enough = verify_has_enough(&lack, &tally);
    buffer_free(&lack);
    return is_enough;
}

static void keep_loading(recording *self) {
    lw_context_sleep(self->loading, self->plan->duration_ms);
    lw_context *ctx = patience(self->plan, self->loading);
    while (!has_enough(self) && lw_context_sleep(ctx, POLL_MS))
        continue;
    lw_context_free(ctx);
}

/* A server that is down now has had its turn before. */
static lw_error *insist_on_lists(actor *director, lw_context *ctx) {
    const verify_plan *plan = director->recording->plan;
    bool has_listed = false;
    do {
        for (int server = 0; server < (int)plan->clients.count; server++) {
            const observed_list all = {.call.server = server, .scope.key = ANY_KEY};
            lw_error *err = actor_list_once(NULL, director, all, 0);
            has_listed |= !err;
            actor_shrug(director, err);
        }
    } while (!has_listed && !lw_context_is_done(ctx));
    return has_listed ? NULL : lw_error_new(LW_ERROR_TIMEOUT, "no server gave a last list");
}

static lw_error *settle(actor *director) {
    recording *self = director->recording;
    int64_t version = 0;
    lw_error *err = insist_on_write(&version, director, patience(self->plan, self->plan->running));
    if (err)
        return lw_error_wrap(err, "no server took a last write");
    self->final_version = version;

    lw_context *ctx = patience(self->plan, self->plan->running);
    err = insist_on_lists(director, ctx);
    while (!err && self->unfinished_watchers > 0) {
        if (!lw_context_sleep(ctx, POLL_MS))
            err = lw_error_new(LW_ERROR_TIMEOUT,
                               "a watch never got the last write, of version %" PRId64, version);
    }
    lw_context_free(ctx);
    return err;
}

static lw_error *perform(cast *cast) {
    actor *director = &cast->director;
    recording *self = director->recording;
    int64_t version = 0;
    lw_error *err = insist_on_write(&version, director, patience(self->plan, self->loading));
    err = lw_error_wrap(err, "no server took a first write");
    if (!err)
        err = start(cast->watchers, WATCHER_COUNT, director, "watcher", actor_watch);
    if (!err)
        err = start(cast->listers, LISTER_COUNT, director, "lister", actor_list);
    if (!err)
        err = start(cast->writers, WRITER_COUNT, director, "writer", actor_write);
    if (!err)
        keep_loading(self);

    lw_context_cancel(self->loading);
    join(cast->writers, WRITER_COUNT);
    join(cast->listers, LISTER_COUNT);
    if (!err)
        err = settle(director);
    lw_context_cancel(self->watching);
    join(cast->watchers, WATCHER_COUNT);
    return err;
}

lw_error *verify_record(observed *out, lw_error **last_failure, const verify_plan *plan) {
    recording self = {
        .plan = plan,
        .began_us = clock_monotonic_us(),
        .unfinished_watchers = WATCHER_COUNT,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .observed = out,
    };
    cast cast = {.director = {.recording = &self, .random = (uint64_t)plan->seed}};
    lw_error *err = lw_context_new(&self.loading, plan->loading);
    if (!err)
        err = lw_context_new(&self.watching, plan->running);
    if (!err)
        err = perform(&cast);
    lw_context_free(self.loading);
    lw_context_free(self.watching);
    *last_failure = self.last_failure;
    return err;
}
