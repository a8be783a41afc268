/* listwatch serve: the API server, until a signal comes or its command ends. */
#include "alloc.h"
#include "commands.h"
#include "errors.h"
#include "flags.h"
#include "log.h"
#include "net/url.h"
#include "server.h"
#include "supervise.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_DATA_FOLDER ".listwatch"
#define DEFAULT_ADDRESS "127.0.0.1:6443"
#define ANY_FREE_PORT "127.0.0.1:0"
#define MINUTES INT64_C(60000)
#define MEBIBYTES (INT64_C(1) << 20)

typedef struct serve_options {
    server_options server;
    const char *extra_hosts;
    const char *log_level;
    const char *log_format;
    const char *etcd;
    const char *controllers;
    int64_t nodes;
    char **command;
} serve_options;

static int parse_arguments(serve_options *out, int argc, char **argv) {
    server_options *server = &out->server;
    const flag flags[] = {
        {"data-dir", 0, "DIR", "where certificates and objects are kept (" DEFAULT_DATA_FOLDER ")",
         .text = &server->data_folder},
        {"in-memory", 0, NULL, "keep no objects; without --data-dir, keep nothing",
         .on = &server->is_in_memory},
        {"listen", 0, "HOST:PORT", "port 0 picks a free one (" DEFAULT_ADDRESS ")",
         .text = &server->address},
        {"write-kubeconfig", 0, "FILE",
         "write an administrator's kubeconfig once requests are served",
         .text = &server->kubeconfig_path},
        {"token-file", 0, "FILE", "bearer tokens, as lines of token,user,uid,\"group,group\"",
         .text = &server->token_path},
        {"tls-san", 0, "NAME,...", "more names or addresses for the serving certificate",
         .text = &out->extra_hosts},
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
        {"threads", 0, "N", "event loops (one a core)", .number = &server->thread_count},
        {"log-level", 0, "LEVEL", "debug, info, warn, error or off (info; warn with a command)",
         .text = &out->log_level},
        {"log-format", 0, "FORMAT", "text or json (text)", .text = &out->log_format},
        {"etcd", 0, "URL,...", "not supported by this version", .text = &out->etcd},
        {"controllers", 0, "LIST", "only \"none\" is supported by this version",
         .text = &out->controllers},
        {"nodes", 0, "N", "only 0 is supported by this version", .number = &out->nodes},
        {0},
    };
    command_line line = {
        .command = "serve",
        .arguments = "[-- COMMAND...]",
        .about =
            "Runs the API server. With a COMMAND, runs that with KUBECONFIG set, then stops and\n"
            "exits with its status; in memory and on a free port unless told otherwise.",
        .flags = flags,
        .takes_command = true,
    };
    int status = flags_parse(&line, argc, argv);
    out->command = line.rest;
    return status;
}

static void fill_defaults(serve_options *options) {
    server_options *server = &options->server;
    if (!server->data_folder && options->command)
        server->is_in_memory = true;
    if (!server->data_folder && !server->is_in_memory)
        server->data_folder = DEFAULT_DATA_FOLDER;
    if (!server->address)
        server->address = options->command ? ANY_FREE_PORT : DEFAULT_ADDRESS;
    if (!options->log_level)
        options->log_level = options->command ? "warn" : "info";
}

static int check_options(const serve_options *options) {
    if (options->etcd)
        return usage_error("serve", "--etcd is not supported by this version");
    if (!text_equal(options->controllers, "none") || options->nodes > 0)
        return usage_error("serve", "this version has neither --controllers nor --nodes to run");
    if (options->server.bookmark_interval_ms == 0)
        return usage_error("serve", "--bookmark-interval must be at least 1ms");
    if (options->server.data_folder && !*options->server.data_folder)
        return usage_error("serve", "--data-dir is empty");

    host_port address;
    lw_error *err = url_split_address(&address, options->server.address, URL_PORT_REQUIRED);
    int status = err ? usage_error("serve", "--listen: %s", lw_error_message(err)) : FLAGS_PARSED;
    lw_error_free(err);
    return status;
}

static int configure_log(const serve_options *options) {
    log_level level;
    if (!log_level_from_name(options->log_level, &level))
        return usage_error("serve", "--log-level takes debug, info, warn, error or off, not \"%s\"",
                           options->log_level);
    if (!text_is_one_of(options->log_format, TEXT_LIST("text", "json")))
        return usage_error("serve", "--log-format takes text or json, not \"%s\"",
                           options->log_format);
    log_configure(level,
                  text_equal(options->log_format, "json") ? LOG_FORMAT_JSON : LOG_FORMAT_TEXT);
    return FLAGS_PARSED;
}

static const char *const *split_hosts(arena *arena, const char *list) {
    const char **hosts = arena_zeroed(arena, bytes_of(list).length + 2, sizeof *hosts);
    char *rest = arena_string(arena, list);
    for (size_t count = 0; rest;) {
        hosts[count] = text_or_null(strsep(&rest, ", "));
        count += hosts[count] != NULL;
    }
    return hosts;
}

static void print_how_to_connect(const char *url, const char *kubeconfig) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-";
    const char *quote = kubeconfig[strspn(kubeconfig, plain)] ? "'" : "";
    printf("listwatch is serving at %s. In another terminal:\n\n  export KUBECONFIG=%s", url,
           quote);
    for (const char *at = kubeconfig; *at; at++)
        fputs(*at == '\'' ? "'\\''" : (char[]){*at, '\0'}, stdout);
    printf(
        "%s\n  %s watch configmaps &\n  kubectl create configmap hello --from-literal=to=world\n\n",
        quote, program_invocation_name);
    fflush(stdout);
}

static int run(const serve_options *options, const char *kubeconfig) {
    supervise_hold_signals(); /* before any thread starts */
    alloc_keep_spare_room();
    server *running = NULL;
    lw_error *err = server_start(&running, &options->server);
    if (err)
        return exit_status_of(err);

    char absolute[PATH_MAX];
    if (realpath(kubeconfig, absolute))
        kubeconfig = absolute;
    int status = EXIT_DONE;
    if (options->command) {
        status = supervise_command(options->command, kubeconfig);
    } else {
        print_how_to_connect(server_url(running), kubeconfig);
        int signal_number = supervise_await_stop();
        log_info("stopping", LOG_TEXT("signal", strsignal(signal_number)));
    }
    server_stop(running);
    return status;
}

/* With nowhere else to put the kubeconfig, it goes in a private folder that leaves with us. */
static int run_with_temporary_kubeconfig(serve_options *options, arena *arena) {
    const char *parent = text_or_null(getenv("TMPDIR"));
    char *folder = arena_printf(arena, "%s/listwatch-XXXXXX", parent ? parent : P_tmpdir);
    if (!mkdtemp(folder))
        return exit_status_of(error_from_errno(errno, "cannot make %s", folder));
    options->server.kubeconfig_path = arena_printf(arena, "%s/kubeconfig", folder);
    int status = run(options, options->server.kubeconfig_path);
    unlink(options->server.kubeconfig_path);
    rmdir(folder);
    return status;
}

int command_serve(int argc, char **argv) {
    serve_options options = {
        .server =
            {
                .history_age_ms = 5 * MINUTES,
                .history_bytes = 256 * MEBIBYTES,
                .ring_bytes = 32 * MEBIBYTES,
                .bookmark_interval_ms = 1 * MINUTES,
                .event_lifetime_ms = 60 * MINUTES,
            },
        .log_format = "text",
        .controllers = "none",
    };
    int status = parse_arguments(&options, argc, argv);
    fill_defaults(&options);
    if (status == FLAGS_PARSED)
        status = check_options(&options);
    if (status == FLAGS_PARSED)
        status = configure_log(&options);
    if (status != FLAGS_PARSED)
        return status;

    arena strings = {0};
    server_options *server = &options.server;
    server->extra_hosts = split_hosts(&strings, options.extra_hosts);
    if (server->kubeconfig_path)
        status = run(&options, server->kubeconfig_path);
    else if (server->data_folder)
        status = run(&options,
                     arena_printf(&strings, "%s/" SERVER_KUBECONFIG_NAME, server->data_folder));
    else
        status = run_with_temporary_kubeconfig(&options, &strings);
    arena_free(&strings);
    return status;
}
