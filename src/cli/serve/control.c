/* listwatch scheduler and listwatch controllers: parts of the control plane, for any cluster. */
#include "../cluster.h"
#include "../commands.h"
#include "../log_flags.h"
#include "control_plane.h"
#include "supervise.h"

enum {
    USUAL_LEASE_MS = 15 * 1000,
    SHORTEST_LEASE_MS = 3 * 1000, /* a third of it is the margin, which must be a second */
    LONGEST_LEASE_MS = 24 * 60 * 60 * 1000,
};

static const control_plane_options defaults = {
    .controllers = "none",
    .scheduler_name = DEFAULT_SCHEDULER_NAME,
    .holds_elections = true,
    .lease_ms = USUAL_LEASE_MS,
};

static lw_error *make_plan(control_plan *out, arena *arena, const control_plane_options *options) {
    lw_error *err = control_plan_make(out, arena, options);
    if (err)
        return err;
    if (options->lease_ms < SHORTEST_LEASE_MS || options->lease_ms > LONGEST_LEASE_MS)
        return lw_error_new(LW_ERROR_BAD_INPUT, "--lease-duration must be from 3s to 24h");
    if (!*options->scheduler_name)
        return lw_error_new(LW_ERROR_BAD_INPUT, "--scheduler-name is empty");
    if (control_plan_is_empty(out))
        return lw_error_new(LW_ERROR_BAD_INPUT, "--controllers and --nodes leave nothing to run");
    return NULL;
}

static lw_error *run(const control_plan *plan) {
    supervise_hold_signals(); /* before any thread starts */
    lw_client *client = NULL;
    control_plane plane = {0};
    lw_error *err = cluster_connect(&client);
    if (!err)
        err = control_plane_start(&plane, client, plan);
    if (!err)
        supervise_await_stop();

    lw_error *failure = control_plane_stop(&plane);
    lw_client_free(client);
    if (err)
        lw_error_free(failure);
    return err ? err : failure;
}

static int parse_and_run(command_line line, const control_plane_options *options, int argc,
                         char **argv) {
    line.more_flags = cluster_flags;
    line.log_flags = log_flags;
    arena strings = {0};
    control_plan plan;
    int status = flags_parse(&line, argc, argv);
    if (status == FLAGS_PARSED)
        status = usage_status_of(line.command, make_plan(&plan, &strings, options));
    if (status == FLAGS_PARSED)
        status = log_flags_apply(line.command, "info");
    if (status == FLAGS_PARSED)
        status = exit_status_of(run(&plan));
    arena_free(&strings);
    return status;
}

// clang-format off
#define ELECTION_FLAGS(options, usual_lease)                                                       \
    {"leader-elect", 0, NULL, "work only while holding the lease, unless =false",                  \
     .on = &(options).holds_elections},                                                            \
    {"lease", 0, "NAMESPACE/NAME", "the Lease to hold (" usual_lease ")",                          \
     .text = &(options).lease_key},                                                                \
    {"lease-duration", 0, "DURATION", "how long the others wait for a silent leader (15s)",        \
     .milliseconds = &(options).lease_ms}
// clang-format on

int command_scheduler(int argc, char **argv) {
    control_plane_options options = defaults;
    options.has_scheduler = true;
    const flag flags[] = {
        {"scheduler-name", 0, "NAME", "the pods' spec.schedulerName (" DEFAULT_SCHEDULER_NAME ")",
         .text = &options.scheduler_name},
        ELECTION_FLAGS(options, "kube-system/kube-scheduler, or of that name"),
        {0},
    };
    const command_line line = {
        .command = "scheduler",
        .about = "Bind the pending pods of a cluster to its nodes. Of several copies, one leads.",
        .flags = flags,
    };
    return parse_and_run(line, &options, argc, argv);
}

int command_controllers(int argc, char **argv) {
    control_plane_options options = defaults;
    options.controllers = "all";
    const flag flags[] = {
        {"controllers", 0, "LIST", "all, none, or names; -name leaves one out (all)",
         .text = &options.controllers},
        {"nodes", 0, "N", "simulated nodes, on which no container runs (0)",
         .number = &options.node_count},
        ELECTION_FLAGS(options, "kube-system/kube-controller-manager"),
        {0},
    };
    const command_line line = {
        .command = "controllers",
        .about = "Run the controllers of a cluster. Of several copies, one leads.",
        .flags = flags,
    };
    return parse_and_run(line, &options, argc, argv);
}
