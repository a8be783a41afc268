/* listwatch serve and listwatch up: a server, until a signal comes or its command ends. */
#include "../commands.h"
#include "../flags.h"
#include "errors.h"
#include "local_cluster.h"
#include "supervise.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void print_how_to_connect(const char *url, const char *kubeconfig, bool runs_pods) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-";
    const char *quote = kubeconfig[strspn(kubeconfig, plain)] ? "'" : "";
    printf("listwatch is serving at %s. In another terminal:\n\n  export KUBECONFIG=%s", url,
           quote);
    for (const char *at = kubeconfig; *at; at++)
        fputs(*at == '\'' ? "'\\''" : (char[]){*at, '\0'}, stdout);
    printf("%s\n  %s watch %s &\n  kubectl create %s\n\n", quote, program_invocation_name,
           runs_pods ? "pods" : "configmaps",
           runs_pods ? "deployment web --image=nginx --replicas=3"
                     : "configmap hello --from-literal=to=world");
    fflush(stdout);
}

static int run(const serve_options *options) {
    supervise_hold_signals(); /* before any thread starts */
    local_cluster cluster;
    lw_error *err = local_cluster_start(&cluster, options);
    if (err) /* a command that never ran has not succeeded */
        return exit_status_of(options->command ? err : lw_error_ignore(err, LW_ERROR_CANCELED));

    const char *kubeconfig = server_kubeconfig_path(cluster.server);
    char absolute[PATH_MAX];
    if (realpath(kubeconfig, absolute))
        kubeconfig = absolute;
    int status = EXIT_DONE;
    if (options->command) {
        status = supervise_command(options->command, kubeconfig);
    } else {
        print_how_to_connect(server_url(cluster.server), kubeconfig,
                             options->control.controllers.node_count > 0);
        supervise_await_stop();
    }
    err = local_cluster_stop(&cluster);
    return err ? exit_status_of(err) : status;
}

/* With nowhere else to put the kubeconfig, it goes in a private folder that leaves with us. */
static int run_with_temporary_kubeconfig(serve_options *options, arena *arena) {
    const char *parent = text_or_null(getenv("TMPDIR"));
    char *folder = arena_printf(arena, "%s/listwatch-XXXXXX", parent ? parent : P_tmpdir);
    if (!mkdtemp(folder))
        return exit_status_of(error_from_errno(errno, "cannot make %s", folder));
    options->server.kubeconfig_path = arena_printf(arena, "%s/kubeconfig", folder);
    int status = run(options);
    unlink(options->server.kubeconfig_path);
    rmdir(folder);
    return status;
}

static int parse_and_run(const char *name, int argc, char **argv) {
    arena strings = {0};
    serve_options options;
    const server_options *server = &options.server;
    int status = serve_options_parse(&options, &strings, name, argc, argv);
    if (status == FLAGS_PARSED && (server->kubeconfig_path || server->data_folder))
        status = run(&options);
    else if (status == FLAGS_PARSED)
        status = run_with_temporary_kubeconfig(&options, &strings);
    arena_free(&strings);
    return status;
}

int command_serve(int argc, char **argv) {
    return parse_and_run("serve", argc, argv);
}

int command_up(int argc, char **argv) {
    return parse_and_run("up", argc, argv);
}
