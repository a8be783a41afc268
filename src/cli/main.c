/* Picks the subcommand; or, when started under their names, plays a part for envtest. */
#include "commands.h"

#include "alloc.h"
#include "buffer.h"
#include "envtest/envtest.h"
#include "flags.h"

#include <errno.h>
#include <stdio.h>

typedef struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} command;

static int command_help(int argc, char **argv);
static int command_version(int argc, char **argv);

static const command commands[] = {
    {"up", "run a cluster: API server, scheduler, controllers and simulated nodes", command_up},
    {"serve", "run the API server alone", command_serve},
    {"scheduler", "run the scheduler, for any cluster", command_scheduler},
    {"controllers", "run the controllers, for any cluster", command_controllers},
    {"envtest", "make a folder that envtest takes for etcd and kube-apiserver", command_envtest},
    {"store", "show, maintain, back up and restore the store", command_store},
    {"watch", "print a resource's objects, then each change", command_watch},
    {"history", "print an object's revisions: who changed what, and when", command_history},
    {"trace", "follow events from the request to the handler, with times", command_trace},
    {"watchers", "print who watches what, how far behind, and who polls", command_watchers},
    {"fault", "break watches, lists or writes on purpose", command_fault},
    {"ui", "serve a live page of events, watchers and pods", command_ui},
    {"verify", "check that any cluster keeps the promises of list and watch", command_verify},
    {"version", "print the version", command_version},
    {"help", "print this, or the help of a command", command_help},
};

static const command *find_command(const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(commands[i].name, name))
            return &commands[i];
    }
    return NULL;
}

static void print_commands(FILE *to) {
    fputs("listwatch: Kubernetes' list/watch machinery in one small program.\n\n"
          "Usage: listwatch COMMAND [FLAGS]\n\nCommands:\n",
          to);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  %-13s%s\n", commands[i].name, commands[i].summary);
}

static bool asks_for_help(const char *argument) {
    return text_is_one_of(argument, TEXT_LIST("--help", "-h"));
}

static int command_help(int argc, char **argv) {
    if (argc == 0 || asks_for_help(argv[0]) || text_equal(argv[0], "help")) {
        print_commands(stdout);
        return EXIT_DONE;
    }
    const command *topic = find_command(argv[0]);
    if (!topic)
        return usage_error("", "unknown command \"%s\"", argv[0]);
    if (argc > 1 && topic->run == command_store)
        return command_store(2, (char *[]){argv[1], "--help", NULL});
    return topic->run(1, (char *[]){"--help", NULL});
}

static int command_version(int argc, char **argv) {
    if (argc > 0 && !asks_for_help(argv[0]))
        return usage_error("version", "unexpected argument \"%s\"", argv[0]);
    puts("listwatch " LISTWATCH_VERSION);
    return EXIT_DONE;
}

static void complain(const char *message) {
    buffer line = {0};
    buffer_append_printable(&line, message);
    fprintf(stderr, "listwatch: %s\n", buffer_text(&line));
    buffer_free(&line);
}

int exit_status_of(lw_error *err) {
    if (!err)
        return EXIT_DONE;
    complain(lw_error_message(err));
    lw_error_free(err);
    return EXIT_FAILED;
}

int usage_error(const char *command, const char *format, ...) {
    buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    complain(buffer_text(&message));
    buffer_free(&message);
    fprintf(stderr, "Try: listwatch %s%s--help\n", command, *command ? " " : "");
    return EXIT_USAGE;
}

int usage_status_of(const char *command, lw_error *err) {
    int status = err ? usage_error(command, "%s", lw_error_message(err)) : FLAGS_PARSED;
    lw_error_free(err);
    return status;
}

int main(int argc, char **argv) {
    alloc_abort_on_failure();
    if (text_equal(program_invocation_short_name, ENVTEST_ETCD))
        return envtest_act_as_etcd(argc, argv);
    if (text_equal(program_invocation_short_name, ENVTEST_API_SERVER))
        return envtest_act_as_api_server(argc, argv);
    if (argc < 2) {
        print_commands(stderr);
        return EXIT_USAGE;
    }

    const char *name = asks_for_help(argv[1])             ? "help"
                       : text_equal(argv[1], "--version") ? "version"
                                                          : argv[1];
    const command *chosen = find_command(name);
    if (!chosen)
        return usage_error("", "unknown command \"%s\"", name);
    return chosen->run(argc - 2, argv + 2);
}
