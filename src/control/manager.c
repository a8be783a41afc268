#include "manager.h"

#include "support.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    OVERFLOW_REPORT_INTERVAL_MS = 60 * 1000,
    LONGEST_EVENT_SOURCE = 64,
    FIRST_RESTART_MS = 100,
    LONGEST_RESTART_MS = 10 * 1000,
};

struct manager {
    manager_options options;
    lw_client *client;
    lw_context *until_stopped;
    pthread_t thread;
    lw_error *failure;
};

/* One part, for one term. */
typedef struct runner {
    manager *manager;
    const control_part *part;
    lw_context *term;
    lw_informer_factory *informers;
    pthread_t thread;
} runner;

static void report_informer(const lw_error *err, void *argument) {
    const manager *self = argument;
    self->options.on_error("informer", "", err);
}

static void report_election(const lw_error *err, void *argument) {
    const manager *self = argument;
    self->options.on_error("election", "", err);
}

/* A burst of work can outrun a recorder by thousands of events, and one line says enough. */
static void report_event(const lw_error *err, void *argument) {
    static _Atomic int64_t overflow_reported_at_ms;
    if (lw_error_is(err, LW_ERROR_TOO_MANY_REQUESTS)) {
        if (lw_now_ms() - overflow_reported_at_ms < OVERFLOW_REPORT_INTERVAL_MS)
            return;
        overflow_reported_at_ms = lw_now_ms();
    }
    control_report(argument, "", err);
}

/* Events name their source as Kubernetes' own do: "deployment-controller", "default-scheduler". */
static lw_error *start_recorder(control *shared, const control_part *part) {
    const lw_recorder_options options = {
        .size = sizeof options,
        .on_error = report_event,
        .argument = shared,
    };
    bool is_controller = false;
    for (const control_part *each = control_controllers; each->name; each++)
        is_controller |= each == part;
    char source[LONGEST_EVENT_SOURCE];
    snprintf(source, sizeof source, "%s%s", part->name, is_controller ? "-controller" : "");
    return lw_recorder_new(&shared->recorder, shared->client,
                           part == control_schedulers ? shared->scheduler_name : source, &options);
}

/* Whether it failed. */
static bool run_once(const runner *self) {
    const manager_options *options = &self->manager->options;
    control shared = {
        .name = self->part->name,
        .client = self->manager->client,
        .informers = self->informers,
        .scheduler_name = options->scheduler_name,
        .node_count = options->node_count,
        .on_error = options->on_error,
    };
    lw_error *err = start_recorder(&shared, self->part);
    if (!err)
        err = self->part->run(self->term, &shared);
    bool has_failed = err && !lw_context_is_done(self->term);
    if (has_failed)
        options->on_error(shared.name, "", err);
    lw_error_free(err);
    lw_recorder_free(shared.recorder);
    return has_failed;
}

static void *keep_running(void *argument) {
    const runner *self = argument;
    int64_t pause_ms = FIRST_RESTART_MS;
    while (run_once(self) && lw_context_sleep(self->term, pause_ms))
        pause_ms = pause_ms * 2 < LONGEST_RESTART_MS ? pause_ms * 2 : LONGEST_RESTART_MS;
    lw_context_sleep(self->term, LW_FOREVER); /* a part with nothing to do does not end the term */
    return NULL;
}

static lw_error *run_side_by_side(lw_context *term, manager *self, lw_informer_factory *informers) {
    runner runners[MANAGER_MOST_PARTS];
    size_t started = 0;
    lw_error *err = NULL;
    while (!err && started < self->options.part_count) {
        runner *next = &runners[started];
        *next = (runner){self, self->options.parts[started], term, informers};
        err = control_start_thread(&next->thread, keep_running, next);
        started += !err;
    }
    if (err)
        lw_context_cancel(term);
    for (size_t i = 0; i < started; i++)
        pthread_join(runners[i].thread, NULL);
    return err;
}

static lw_error *lead(lw_context *ctx, void *argument) {
    manager *self = argument;
    const lw_informer_options defaults = {
        .size = sizeof defaults,
        .transform = lw_transform_drop_managed_fields,
        .on_error = report_informer,
        .argument = self,
    };
    lw_context *term = NULL;
    lw_informer_factory *informers = NULL;

    self->options.on_lead(self->options.lease_key);
    lw_error *err = lw_context_new(&term, ctx);
    if (!err)
        err = lw_informer_factory_new(&informers, self->client, &defaults);
    if (!err)
        err = run_side_by_side(term, self, informers);
    lw_informer_factory_free(informers);
    lw_context_free(term);
    return err;
}

static lw_error *lead_whenever_elected(manager *self) {
    const lw_election_options election = {
        .size = sizeof election,
        .identity = self->options.identity,
        .lease_ms = self->options.lease_ms,
        .on_error = report_election,
    };
    for (;;) {
        lw_error *err = lw_run_as_leader(self->until_stopped, self->client, self->options.lease_key,
                                         lead, self, &election);
        if (!lw_error_is(err, LW_ERROR_LEASE_LOST))
            return err;
        report_election(err, self);
        lw_error_free(err);
    }
}

static void *manage(void *argument) {
    manager *self = argument;
    self->failure =
        self->options.lease_key ? lead_whenever_elected(self) : lead(self->until_stopped, self);
    if (self->failure)
        self->options.on_give_up();
    return NULL;
}

lw_error *manager_start(manager **out, lw_client *client, const manager_options *options) {
    manager *self = calloc(1, sizeof *self);
    if (!self)
        return lw_error_new(LW_ERROR_OUT_OF_MEMORY, "out of memory");
    self->options = *options;
    self->client = client;
    lw_error *err = lw_context_new(&self->until_stopped, NULL);
    if (!err)
        err = control_start_thread(&self->thread, manage, self);
    if (err) {
        lw_context_free(self->until_stopped);
        free(self);
        return err;
    }
    *out = self;
    return NULL;
}

void manager_begin_stopping(manager *self) {
    if (self)
        lw_context_cancel(self->until_stopped);
}

lw_error *manager_stop(manager *self) {
    if (!self)
        return NULL;
    manager_begin_stopping(self);
    pthread_join(self->thread, NULL);
    lw_error *err = self->failure;
    lw_context_free(self->until_stopped);
    free(self);
    return err;
}
