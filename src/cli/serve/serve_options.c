#include "serve_options.h"

#include "../commands.h"
#include "../etcd_flags.h"
#include "../log_flags.h"
#include "net/url.h"
#include "supervise.h"

#define DEFAULT_DATA_FOLDER ".listwatch"
#define DEFAULT_ADDRESS "127.0.0.1:6443"
#define ANY_FREE_PORT "127.0.0.1:0"
#define MINUTES INT64_C(60000)
#define MEBIBYTES (INT64_C(1) << 20)

#define ABOUT_A_COMMAND                                                                            \
    "With a COMMAND, run that with KUBECONFIG set, then stop and exit with its status; in\n"       \
    "memory, on a free port and logging only warnings, unless told otherwise."

enum {
    COMMAND_ETCD_PATIENCE_MS = 15 * 1000,
    NODES_OF_UP = 3
};

static const server_options server_defaults = {
    .history_age_ms = 5 * MINUTES,
    .history_bytes = 256 * MEBIBYTES,
    .ring_bytes = 32 * MEBIBYTES,
    .bookmark_interval_ms = 1 * MINUTES,
    .event_lifetime_ms = 60 * MINUTES,
    .should_stop = supervise_is_stop_pending,
};

static const char *const *split_hosts(arena *arena, const char *list) {
    const char **hosts = arena_zeroed(arena, bytes_of(list).length + 2, sizeof *hosts);
    char *rest = arena_string(arena, list);
    for (size_t count = 0; rest;) {
        hosts[count] = text_or_null(strsep(&rest, ", "));
        count += hosts[count] != NULL;
    }
    return hosts;
}

static int parse_arguments(serve_options *out, control_plane_options *control, arena *arena,
                           const char *name, int argc, char **argv) {
    bool is_up = text_equal(name, "up");
    server_options *server = &out->server;
    const char *extra_hosts = NULL;
    bool names_scheduler = false;
    const flag flags[] = {
        {"controllers", 0, "LIST",
         is_up ? "all, none, or names; -name leaves one out (all)"
               : "all, none, or names; -name leaves one out (none)",
         .text = &control->controllers},
        {"nodes", 0, "N", is_up ? "simulated nodes (3)" : "simulated nodes (0)",
         .number = &control->node_count},
        {"scheduler", 0, NULL,
         is_up ? "run the scheduler, unless =false"
               : "run the scheduler (if there are controllers and nodes)",
         .on = &control->has_scheduler, .was_given = &names_scheduler},
        {"data-dir", 0, "DIR", "where certificates and objects are kept (" DEFAULT_DATA_FOLDER ")",
         .text = &server->data_folder},
        {"authority-dir", 0, "DIR",
         "the CA and the token key, for replicas to share (in the data folder)",
         .text = &server->authority_folder},
        {"in-memory", 0, NULL, "keep no objects; without --data-dir, keep nothing",
         .on = &server->is_in_memory},
        ETCD_FLAGS(&server->etcd, "keep objects in etcd, which other replicas may share"),
        {"listen", 0, "HOST:PORT", "port 0 picks a free one (" DEFAULT_ADDRESS ")",
         .text = &server->address},
        {"write-kubeconfig", 0, "FILE",
         "write an administrator's kubeconfig once requests are served",
         .text = &server->kubeconfig_path},
        {"token-file", 0, "FILE", "bearer tokens, as lines of token,user,uid,\"group,group\"",
         .text = &server->token_path},
        {"tls-san", 0, "NAME,...", "more names or addresses for the serving certificate",
         .text = &extra_hosts},
        {"history-age", 0, "DURATION", "compact history older than this; 0 is never (5m)",
         .milliseconds = &server->history_age_ms},
        {"history-size", 0, "SIZE", "compact history beyond this size; 0 is never (256Mi)",
         .byte_count = &server->history_bytes},
        {"ring-size", 0, "SIZE", "memory for recent events (32Mi)",
         .byte_count = &server->ring_bytes},
        {"bookmark-interval", 0, "DURATION", "time between a watch's bookmarks (1m)",
         .milliseconds = &server->bookmark_interval_ms},
        {"event-ttl", 0, "DURATION", "how long Event objects are kept; 0 is for ever (1h)",
         .milliseconds = &server->event_lifetime_ms},
        {"allow-unenforced-admission", 0, NULL,
         "store admission webhooks and policies even when listening beyond loopback",
         .on = &server->allows_unenforced_admission},
        {"allow-faults", 0, NULL, "let administrators use `listwatch fault`",
         .on = &server->allows_faults},
        {"chaos", 0, "SEED", "break watches and fail writes at random",
         .number = &server->chaos_seed, .was_given = &server->has_chaos},
        {"chaos-agent", 0, "TEXT", "only for clients whose user agent contains this",
         .text = &server->chaos_agent},
        {"threads", 0, "N", "event loops (one a core)", .number = &server->thread_count},
        {0},
    };
    command_line line = {
        .command = name,
        .arguments = "[-- COMMAND...]",
        .about = is_up ? "Run a cluster: the API server, the scheduler, the controllers and "
                         "simulated nodes, on\n"
                         "which no container runs.\n\n" ABOUT_A_COMMAND
                       : "Run the API server.\n\n" ABOUT_A_COMMAND,
        .flags = flags,
        .log_flags = log_flags,
        .takes_command = true,
    };
    int status = flags_parse(&line, argc, argv);
    out->command = line.rest;
    server->extra_hosts = split_hosts(arena, extra_hosts);
    if (!names_scheduler)
        control->has_scheduler =
            is_up || (control->node_count > 0 && !text_equal(control->controllers, "none"));
    return status;
}

static void fill_defaults(serve_options *options) {
    server_options *server = &options->server;
    if (!server->data_folder && options->command && !server->etcd.urls)
        server->is_in_memory = true;
    if (!server->data_folder && !server->is_in_memory && !options->command)
        server->data_folder = DEFAULT_DATA_FOLDER;
    if (options->command) /* a script would rather fail than hang */
        server->etcd_patience_ms = COMMAND_ETCD_PATIENCE_MS;
    if (!server->address)
        server->address = options->command ? ANY_FREE_PORT : DEFAULT_ADDRESS;
}

static lw_error *check_store(const server_options *server) {
    const etcd_options *etcd = &server->etcd;
    if (!etcd->urls)
        return etcd_flags_check(etcd);
    if (server->is_in_memory)
        return lw_error_new(LW_ERROR_BAD_INPUT, "--etcd cannot go with --in-memory");
    if (server->history_bytes != server_defaults.history_bytes && server->history_bytes != 0)
        return lw_error_new(
            LW_ERROR_BAD_INPUT,
            "--history-size cannot go with --etcd, which is compacted by age alone");
    return etcd_flags_check(etcd);
}

static lw_error *check_options(const serve_options *options) {
    if (options->server.chaos_agent && !options->server.has_chaos)
        return lw_error_new(LW_ERROR_BAD_INPUT, "--chaos-agent needs --chaos");
    if (options->server.bookmark_interval_ms == 0)
        return lw_error_new(LW_ERROR_BAD_INPUT, "--bookmark-interval must be at least 1ms");
    if (options->server.data_folder && !*options->server.data_folder)
        return lw_error_new(LW_ERROR_BAD_INPUT, "--data-dir is empty");
    if (options->server.authority_folder && !*options->server.authority_folder)
        return lw_error_new(LW_ERROR_BAD_INPUT, "--authority-dir is empty");

    host_port address;
    lw_error *err = url_split_address(&address, options->server.address, URL_PORT_REQUIRED);
    if (err)
        return lw_error_wrap(err, "--listen");
    return check_store(&options->server);
}

int serve_options_parse(serve_options *out, arena *arena, const char *name, int argc, char **argv) {
    bool is_up = text_equal(name, "up");
    *out = (serve_options){.server = server_defaults};
    control_plane_options control = {
        .controllers = is_up ? "all" : "none",
        .node_count = is_up ? NODES_OF_UP : 0,
        .scheduler_name = DEFAULT_SCHEDULER_NAME,
        .holds_elections = true,
    };
    int status = parse_arguments(out, &control, arena, name, argc, argv);
    fill_defaults(out);

    /* One process at a time has an embedded store. So whoever held a lease under this name is
     * dead, and a start after a crash need not wait for the lease to run out. */
    if (!out->server.etcd.urls)
        control.identity = "listwatch-server";
    if (status == FLAGS_PARSED)
        status = usage_status_of(name, check_options(out));
    if (status == FLAGS_PARSED)
        status = usage_status_of(name, control_plan_make(&out->control, arena, &control));
    if (status == FLAGS_PARSED)
        status = log_flags_apply(name, out->command ? "warn" : "info");
    return status;
}
