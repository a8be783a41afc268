#include "supervise.h"

#include "../commands.h"
#include "errors.h"
#include "log.h"

#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define KUBECONFIG_ENTRY "KUBECONFIG="

enum {
    KILLED_BY_SIGNAL = 128
};

static sigset_t held_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGCHLD);
    return signals;
}

void supervise_hold_signals(void) {
    sigset_t signals = held_signals();
    sigaddset(&signals, SIGPIPE); /* a log that nobody reads any more is no reason to die */
    sigaddset(&signals, SIGXFSZ); /* nor is a full quota: the write fails instead */
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL); /* if it was left ignored, the command's status would be lost */
}

static siginfo_t next_signal(void) {
    sigset_t signals = held_signals();
    siginfo_t received = {0};
    while (sigwaitinfo(&signals, &received) < 0)
        continue;
    return received;
}

bool supervise_is_stop_pending(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
            sigismember(&pending, SIGHUP));
}

void supervise_await_stop(void) {
    int number = SIGCHLD;
    while (number == SIGCHLD)
        number = next_signal().si_signo;
    log_info("stopping", LOG_TEXT("signal", strsignal(number)));
}

int supervise_stop_descriptor(void) {
    sigset_t signals = held_signals();
    sigdelset(&signals, SIGCHLD);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* A copy, because setenv() is not safe beside other threads. */
static char **environment_with(arena *arena, const char *kubeconfig) {
    size_t count = 0;
    while (environ[count])
        count++;
    char **entries = arena_zeroed(arena, count + 2, sizeof *entries);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!text_starts_with(environ[i], KUBECONFIG_ENTRY))
            entries[kept++] = environ[i];
    }
    entries[kept] = arena_printf(arena, KUBECONFIG_ENTRY "%s", kubeconfig);
    return entries;
}

static int spawn(pid_t *out, char *const *command, const char *kubeconfig) {
    arena scratch = {0};
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawnp(out, command[0], NULL, &attributes, command,
                               environment_with(&scratch, kubeconfig));
    posix_spawnattr_destroy(&attributes);
    arena_free(&scratch);
    return failure;
}

int supervise_command(char *const *command, const char *kubeconfig) {
    pid_t child = 0;
    int failure = spawn(&child, command, kubeconfig);
    if (failure)
        return exit_status_of(error_from_errno(failure, "cannot run %s", command[0]));

    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t received = next_signal();
        /* A terminal sends its Ctrl-C to the command too. */
        bool has_reached_it = received.si_signo == SIGINT && received.si_code == SI_KERNEL;
        if (received.si_signo != SIGCHLD && !has_reached_it)
            kill(child, received.si_signo);
    }
    return WIFSIGNALED(status) ? KILLED_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}
