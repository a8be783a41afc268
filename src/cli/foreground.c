#include "foreground.h"

#include "errors.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The signal handler's. */
static lw_context *running;
static int stop_descriptor;

static void stop(int signal_number) {
    (void)signal_number;
    int saved_errno = errno;
    lw_context_cancel(running);
    eventfd_write(stop_descriptor, 1);
    errno = saved_errno;
}

void foreground_stop(void) {
    stop(0);
}

int foreground_stop_descriptor(void) {
    return stop_descriptor;
}

/* Without SA_RESTART, so that a signal also ends a write that waits for the reader. */
static void handle_signals(void (*handler)(int)) {
    const struct sigaction action = {.sa_handler = handler};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

lw_error *foreground_run(lw_error *(*body)(lw_context *ctx, void *argument), void *argument) {
    if ((stop_descriptor = eventfd(0, EFD_CLOEXEC)) < 0)
        return error_from_errno(errno, "cannot make a descriptor");
    lw_error *err = lw_context_new(&running, NULL);
    handle_signals(stop);
    if (!err)
        err = body(running, argument);
    handle_signals(SIG_IGN);

    if (lw_context_is_done(running)) {
        lw_error_free(err);
        err = NULL;
    }
    lw_context_free(running);
    close(stop_descriptor);
    return err;
}

/* A command that is stopping still writes what its reader has room for, but waits for nothing. */
static size_t allowed_length(size_t wanted) {
    if (!lw_context_is_done(running))
        return wanted;
    struct pollfd reader = {.fd = STDOUT_FILENO, .events = POLLOUT};
    if (poll(&reader, 1, 0) != 1 || reader.revents != POLLOUT)
        return 0;
    return wanted < PIPE_BUF ? wanted : PIPE_BUF;
}

lw_error *foreground_flush(buffer *output) {
    for (size_t done = 0, length; (length = allowed_length(output->length - done)) > 0;) {
        ssize_t written = write(STDOUT_FILENO, output->data + done, length);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno == EPIPE) {
            foreground_stop();
            break;
        } else if (errno != EINTR) {
            return error_from_errno(errno, "cannot write the output");
        }
    }
    output->length = 0;
    return NULL;
}
