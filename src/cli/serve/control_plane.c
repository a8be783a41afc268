#include "control_plane.h"

#include "log.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Kubernetes' own components take the first two, so that ours and theirs never work at once. */
#define SCHEDULER_LEASE "kube-system/kube-scheduler"
#define CONTROLLERS_LEASE "kube-system/kube-controller-manager"
#define NODES_LEASE "kube-system/listwatch-nodes"

enum {
    MOST_NODES = 10000
};

static void log_lead(const char *lease_key) {
    log_info("leading", LOG_TEXT("lease", lease_key ? lease_key : "none"));
}

static void log_retry(const char *part, const char *key, const lw_error *err) {
    log_warn("will retry", LOG_TEXT("part", part), LOG_CAUSE(err),
             *key ? LOG_TEXT("key", key) : (log_field){0});
}

static void stop_process(void) {
    kill(getpid(), SIGTERM);
}

static manager_options manager_for(const control_plane_options *options) {
    return (manager_options){
        .scheduler_name = options->scheduler_name,
        .node_count = (int)options->node_count,
        .identity = options->identity,
        .lease_ms = options->lease_ms,
        .on_lead = log_lead,
        .on_error = log_retry,
        .on_give_up = stop_process,
    };
}

static const char *choose_lease(const control_plane_options *options, const char *usual) {
    if (!options->holds_elections)
        return NULL;
    return options->lease_key ? options->lease_key : usual;
}

static lw_error *start_manager(manager **out, lw_client *client, const manager_options *options) {
    if (options->lease_key)
        log_info("waiting for the lease", LOG_TEXT("lease", options->lease_key));
    return manager_start(out, client, options);
}

static lw_error *start_scheduler(control_plane *self, lw_client *client,
                                 const control_plane_options *options) {
    if (text_equal(options->scheduler_name, DEFAULT_SCHEDULER_NAME))
        snprintf(self->scheduler_lease, sizeof self->scheduler_lease, SCHEDULER_LEASE);
    else
        snprintf(self->scheduler_lease, sizeof self->scheduler_lease, "kube-system/%s",
                 options->scheduler_name);

    manager_options scheduler = manager_for(options);
    /* A lease that was asked for is the controllers', if there are any. */
    scheduler.lease_key = self->controllers && options->holds_elections
                              ? self->scheduler_lease
                              : choose_lease(options, self->scheduler_lease);
    manager_add_all(&scheduler, control_schedulers);
    return start_manager(&self->scheduler, client, &scheduler);
}

/* The nodes join the controllers where there are any, and so share their copy of the pods. */
static lw_error *plan(manager_options *out, bool *has_scheduler,
                      const control_plane_options *options) {
    *out = manager_for(options);
    *has_scheduler = options->has_scheduler;
    lw_error *err = manager_choose(out, has_scheduler, options->controllers);
    if (err)
        return lw_error_wrap(err, "--controllers");
    out->lease_key = choose_lease(options, out->part_count > 0 ? CONTROLLERS_LEASE : NODES_LEASE);
    if (options->node_count > 0)
        manager_add_all(out, control_nodes);
    return NULL;
}

lw_error *control_plane_check(const control_plane_options *options) {
    if (options->node_count > MOST_NODES)
        return lw_error_new(LW_ERROR_BAD_INPUT, "--nodes can be at most %d", MOST_NODES);
    manager_options controllers;
    bool has_scheduler = false;
    return plan(&controllers, &has_scheduler, options);
}

bool control_plane_is_wanted(const control_plane_options *options) {
    manager_options controllers;
    bool has_scheduler = false;
    lw_error_free(plan(&controllers, &has_scheduler, options));
    return has_scheduler || controllers.part_count > 0;
}

lw_error *control_plane_start(control_plane *self, lw_client *client,
                              const control_plane_options *options) {
    manager_options controllers;
    bool has_scheduler = false;
    lw_error *err = plan(&controllers, &has_scheduler, options);
    if (!err && controllers.part_count > 0)
        err = start_manager(&self->controllers, client, &controllers);
    if (!err && has_scheduler)
        err = start_scheduler(self, client, options);
    return err;
}

lw_error *control_plane_stop(control_plane *self) {
    manager_begin_stopping(self->controllers); /* so that both wait for a dead server at once */
    lw_error *first = manager_stop(self->scheduler);
    lw_error *second = manager_stop(self->controllers);
    *self = (control_plane){0};
    if (first)
        lw_error_free(second);
    return first ? first : second;
}
