#include "supervise.h"

#include "../commands.h"
#include "errors.h"
#include "log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define KUBECONFIG_ENTRY "KUBECONFIG="

/* As in a shell. */
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NO_SUCH_COMMAND = 127,
    KILLED_BY_SIGNAL = 128,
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

/* In the child of a program with threads, so it only makes system calls. */
static _Noreturn void become(char *const *command, char *const *environment, pid_t parent,
                             int report) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() == parent) /* or else it died too early for that */
        execvpe(command[0], command, environment);
    int failure = errno;
    _exit(write(report, &failure, sizeof failure) < 0 ? EXIT_FAILED : EXIT_CANNOT_RUN);
}

/* Returns 0 or an errno. posix_spawn() cannot have the command told when this process is killed. */
static int spawn(pid_t *out, char *const *command, char *const *environment) {
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    pid_t parent = getpid();
    *out = fork();
    if (*out == 0)
        become(command, environment, parent, report[1]);
    int failure = *out < 0 ? errno : 0;
    close(report[1]);
    if (!failure && read(report[0], &failure, sizeof failure) > 0)
        waitpid(*out, NULL, 0);
    close(report[0]);
    return failure;
}

int supervise_command(char *const *command, const char *kubeconfig) {
    arena scratch = {0};
    pid_t child = 0;
    int failure = spawn(&child, command, environment_with(&scratch, kubeconfig));
    arena_free(&scratch);
    if (failure) {
        exit_status_of(error_from_errno(failure, "cannot run %s", command[0]));
        return failure == ENOENT ? EXIT_NO_SUCH_COMMAND : EXIT_CANNOT_RUN;
    }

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
