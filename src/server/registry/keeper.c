#include "registry/keeper.h"

#include "alloc.h"
#include "cache/watcher.h"
#include "log.h"

enum {
    RETRY_DELAY_MS = 1000
};

/* All but `link` and `stopped` belongs to the registry's loop. */
typedef struct keeper {
    list link;
    registry *registry;
    collection *watched;
    keeper_work work;
    latch news;
    job stop;
    bool is_stopping;
    latch stopped;
} keeper;

static void wake(void *context) {
    keeper *self = context;
    latch_open(&self->news);
}

static void reconcile_and_wait(keeper *self) {
    static const filter everything;
    self->news = (latch){0};
    uint64_t losses = cache_losses(self->registry->options.cache);

    /* While the cache is being rebuilt, every watcher expires at once, and this loop would spin. */
    lw_error *err = registry_catch_up(self->registry);

    /* Any change from here on, even one during the work, is news. */
    int64_t revision = cache_revision(self->registry->options.cache);
    if (!err)
        err = self->work.reconcile(self->registry, self->work.context);
    watcher *changes = watcher_open(self->watched, &everything, revision, wake, self);
    watch_event event;
    if (err) {
        log_warn("a control loop failed, and will try again", LOG_TEXT("loop", self->work.name),
                 LOG_CAUSE(err));
        latch_wait_for(&self->news, RETRY_DELAY_MS);
    } else if (losses == cache_losses(self->registry->options.cache) &&
               watcher_next(changes, &event) == WATCH_WAIT) {
        latch_wait(&self->news);
    } else {
        task_yield();
    }
    lw_error_free(err);
    watcher_close(changes);
}

static void keep(void *argument) {
    keeper *self = argument;
    while (!self->is_stopping)
        reconcile_and_wait(self);
    latch_open(&self->stopped);
}

static void stop(job *work) {
    keeper *self = CONTAINER_OF(work, keeper, stop);
    self->is_stopping = true;
    wake(self);
}

void keeper_start(registry *registry, const resource *watched, keeper_work work) {
    keeper *self = ALLOC(keeper);
    *self = (keeper){
        .registry = registry, .watched = watched->collection, .work = work, .stop.run = stop};
    list_append(&registry->keepers, &self->link);
    task_spawn(registry->options.loop, keep, self);
}

void keepers_stop(registry *registry) {
    LIST_EACH(link, &registry->keepers) {
        keeper *each = CONTAINER_OF(link, keeper, link);
        loop_post(registry->options.loop, &each->stop);
        latch_wait(&each->stopped);
    }
    for (list *link; (link = list_pop(&registry->keepers));) {
        keeper *each = CONTAINER_OF(link, keeper, link);
        if (each->work.free_context)
            each->work.free_context(each->work.context);
        alloc_free(each);
    }
}
