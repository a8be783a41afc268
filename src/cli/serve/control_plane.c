#include "control_plane.h"

#include "log.h"

#include <signal.h>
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

static void plan_scheduler(control_plan *plan, arena *arena, const control_plane_options *options) {
    const char *usual = text_equal(options->scheduler_name, DEFAULT_SCHEDULER_NAME)
                            ? SCHEDULER_LEASE
                            : arena_printf(arena, "kube-system/%s", options->scheduler_name);
    /* A lease that was asked for is the controllers', if there are any. */
    plan->scheduler.lease_key = plan->controllers.part_count > 0 && options->holds_elections
                                    ? usual
                                    : choose_lease(options, usual);
    manager_add_all(&plan->scheduler, control_schedulers);
}

lw_error *control_plan_make(control_plan *out, arena *arena, const control_plane_options *options) {
    if (options->node_count > MOST_NODES)
        return lw_error_new(LW_ERROR_BAD_INPUT, "--nodes can be at most %d", MOST_NODES);
    *out = (control_plan){manager_for(options), manager_for(options)};
    manager_options *controllers = &out->controllers;
    bool has_scheduler = options->has_scheduler;
    lw_error *err = manager_choose(controllers, &has_scheduler, options->controllers);
    if (err)
        return lw_error_wrap(err, "--controllers");

    /* The nodes join the controllers where there are any, and so share their copy of the pods. */
    controllers->lease_key =
        choose_lease(options, controllers->part_count > 0 ? CONTROLLERS_LEASE : NODES_LEASE);
    if (options->node_count > 0)
        manager_add_all(controllers, control_nodes);
    if (has_scheduler)
        plan_scheduler(out, arena, options);
    return NULL;
}

static lw_error *start_manager(manager **out, lw_client *client, const manager_options *options) {
    if (options->part_count == 0)
        return NULL;
    if (options->lease_key)
        log_info("waiting for the lease", LOG_TEXT("lease", options->lease_key));
    return manager_start(out, client, options);
}

lw_error *control_plane_start(control_plane *self, lw_client *client, const control_plan *plan) {
    lw_error *err = start_manager(&self->controllers, client, &plan->controllers);
    return err ? err : start_manager(&self->scheduler, client, &plan->scheduler);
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
