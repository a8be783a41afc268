/* listwatch verify: records how a cluster behaves under load, and checks the record. */
#include "../commands.h"
#include "../flags.h"
#include "alloc.h"
#include "check/check.h"
#include "clock.h"
#include "errors.h"
#include "record/record.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>

enum {
    DEFAULT_DURATION_MS = 10000,
    DEFAULT_PATIENCE_MS = 30000,
    DEFAULT_RATE = 100,
    HIGHEST_RATE = 4000, /* a writer wakes at most once a millisecond */
    HEALTH_CHECK_MS = 3000,
};

typedef struct targets {
    const char *kubeconfig;
    buffer contexts;
    buffer servers;
} targets;

/* Also the signal handler's. */
static verify_plan plan = {
    .duration_ms = DEFAULT_DURATION_MS,
    .patience_ms = DEFAULT_PATIENCE_MS,
    .writes_per_second = DEFAULT_RATE,
};

static void stop(int signal_number) {
    (void)signal_number;
    static volatile sig_atomic_t is_second;
    lw_context_cancel(is_second ? plan.running : plan.loading);
    is_second = 1;
}

static void handle_signals(void (*handler)(int)) {
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static uint32_t random_number(void) {
    uint32_t number = (uint32_t)clock_unix_us();
    return getrandom(&number, sizeof number, 0) < 0 ? (uint32_t)clock_unix_us() : number;
}

static bool has_several(buffer *list) {
    return strchr(buffer_text(list), ',') != NULL;
}

static lw_error *connect_all(observed *observed, targets *targets) {
    lw_client_options options = {
        .size = sizeof options,
        .kubeconfig = targets->kubeconfig,
        .context = buffer_text(&targets->contexts),
        .server = buffer_text(&targets->servers),
        .user_agent = "listwatch-verify/" LISTWATCH_VERSION,
        .retries = -1,
        .health_check_ms = HEALTH_CHECK_MS,
    };
    const char **varying = has_several(&targets->contexts) ? &options.context : &options.server;
    char *list = alloc_string(*varying);
    char *rest = list;
    lw_error *err = NULL;
    do {
        lw_client *client = NULL;
        *varying = strsep(&rest, ",");
        err = lw_client_new(&client, &options);
        if (!err) {
            ARRAY_ADD(plan.clients, client);
            ARRAY_ADD(observed->servers, lw_client_server(client));
        }
    } while (!err && rest);
    alloc_free(list);
    return err;
}

static void add_cause(buffer *report, const char *label, const lw_error *err) {
    if (!err)
        return;
    buffer_append_text(report, label);
    buffer_append_printable(report, lw_error_message(err));
    buffer_append_char(report, '\n');
}

/* A broken promise comes first, since it may be why the run went badly. */
static bool judge(buffer *report, const observed *observed, const lw_error *unfinished,
                  const lw_error *last_failure) {
    if (verify_check(report, observed) != PROMISE_NONE)
        return false;

    tally tally = verify_tally(observed);
    buffer lack = {0};
    bool has_passed = verify_has_enough(&lack, &tally) && !unfinished;
    if (has_passed) {
        buffer_append_text(report, "Passed. Every promise held over:\n");
        verify_print_tally(report, &tally);
    } else {
        buffer_append_text(report, "Inconclusive: too little could be checked.\n");
        add_cause(report, "  ", unfinished);
        buffer_append(report, lack.data, lack.length);
        add_cause(report, "  the last failure: ", last_failure);
    }
    buffer_free(&lack);
    return has_passed;
}

static bool record_and_judge(observed *observed) {
    fprintf(stderr, "Checking %zu server%s in the namespace %s, with --seed %" PRId64 "\n",
            plan.clients.count, plan.clients.count == 1 ? "" : "s", plan.namespace_name, plan.seed);
    buffer report = {0};
    lw_error *last_failure = NULL;
    lw_error *unfinished = verify_record(observed, &last_failure, &plan);
    bool has_passed = judge(&report, observed, unfinished, last_failure);
    fputs(buffer_text(&report), stdout);
    fflush(stdout);
    buffer_free(&report);
    lw_error_free(unfinished);
    lw_error_free(last_failure);
    return has_passed;
}

static int run(targets *targets) {
    static char name[sizeof "listwatch-verify-12345678"];
    snprintf(name, sizeof name, "listwatch-verify-%08" PRIx32, random_number());
    plan.namespace_name = name;
    lw_error *err = lw_context_new(&plan.running, NULL);
    if (!err)
        err = lw_context_new(&plan.loading, plan.running);
    handle_signals(stop);

    observed observed = {0};
    bool may_exist = false;
    if (!err)
        err = connect_all(&observed, targets);
    if (!err)
        err = verify_make_namespace(&may_exist, &plan);
    int status = exit_status_of(err);
    if (status == EXIT_DONE && !record_and_judge(&observed))
        status = EXIT_FAILED;
    if (may_exist && exit_status_of(verify_remove_namespace(&plan)) != EXIT_DONE)
        status = EXIT_FAILED;

    handle_signals(SIG_IGN);
    observed_free(&observed);
    ARRAY_EACH(lw_client *, client, plan.clients)
        lw_client_free(*client);
    alloc_free(plan.clients.items);
    lw_context_free(plan.loading);
    lw_context_free(plan.running);
    return status;
}

static int check_flags(targets *targets) {
    if (plan.duration_ms == 0 || plan.patience_ms == 0)
        return usage_error("verify", "neither --duration nor --patience can be 0");
    if (plan.writes_per_second < 1 || plan.writes_per_second > HIGHEST_RATE)
        return usage_error("verify", "--rate must be from 1 to %d", HIGHEST_RATE);
    if (has_several(&targets->contexts) && targets->servers.length > 0)
        return usage_error("verify", "--server goes with one context, not several");
    return FLAGS_PARSED;
}

int command_verify(int argc, char **argv) {
    targets targets = {0};
    plan.seed = random_number();
    const flag flags[] = {
        {"duration", 0, "DURATION", "how long the load runs (10s)",
         .milliseconds = &plan.duration_ms},
        {"rate", 0, "N", "writes tried each second; the reads follow it (100)",
         .number = &plan.writes_per_second},
        {"seed", 0, "N", "decides what each client asks for (random)", .number = &plan.seed},
        {"patience", 0, "DURATION", "how long to wait for a cluster that is away (30s)",
         .milliseconds = &plan.patience_ms},
        {"kubeconfig", 0, "FILE", "in place of those in KUBECONFIG, or ~/.kube/config",
         .text = &targets.kubeconfig},
        {"context", 0, "NAME,...", "in place of the current context; one for each server",
         .list = &targets.contexts},
        {"server", 0, "URL,...", "in place of the context's server, with the same credentials",
         .list = &targets.servers},
        {0},
    };
    command_line line = {
        .command = "verify",
        .about = "Check that a cluster keeps the promises of list and watch. Writers, listers and\n"
                 "watchers work on ConfigMaps in a scratch namespace, which is then removed.\n"
                 "SIGINT ends the load early; a second one leaves at once.",
        .flags = flags,
    };
    int status = flags_parse(&line, argc, argv);
    if (status == FLAGS_PARSED)
        status = check_flags(&targets);
    if (status == FLAGS_PARSED)
        status = run(&targets);
    buffer_free(&targets.contexts);
    buffer_free(&targets.servers);
    return status;
}
