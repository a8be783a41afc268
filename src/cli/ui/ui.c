/* listwatch ui: one live page of the cluster. One thread keeps a session with the server and fills
 * the feed; the main thread serves the feed and the page's files to browsers. */
#include "../cluster.h"
#include "../commands.h"
#include "../foreground.h"
#include "browsers.h"
#include "errors.h"
#include "http/listener.h"
#include "session.h"

#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <unistd.h>

enum {
    RETRY_MS = 500
};

typedef struct ui {
    int64_t port;
    bool shows_secrets;

    ui_site site;
    lw_context *ctx;     /* of the sessions */
    ui_session *session; /* the following thread's, while that runs */
} ui;

static void report_absence(ui *self, const lw_error *err) {
    arena scratch = {0};
    ui_feed_report(self->site.feed, UI_REPORT_STATUS,
                   json_build(&scratch, "{failure: %s}", lw_error_message(err)));
    arena_free(&scratch);
}

static void *keep_following(void *argument) {
    ui *self = argument;
    lw_error *err = ui_session_follow(self->session);
    while (!lw_context_is_done(self->ctx)) {
        report_absence(self, err);
        lw_error_free(err);
        ui_session_free(self->session);
        lw_context_sleep(self->ctx, RETRY_MS);
        err = ui_session_open(&self->session, self->ctx, self->site.feed, self->shows_secrets);
        if (!err)
            err = ui_session_follow(self->session);
    }
    lw_error_free(err);
    return NULL;
}

static lw_error *listen_on_loopback(int *out, ui *self) {
    buffer address = {0};
    buffer_printf(&address, "127.0.0.1:%d", (int)self->port);
    lw_error *err = listener_open(out, buffer_text(&address));
    buffer_free(&address);

    struct sockaddr_in bound = {0};
    if (!err && getsockname(*out, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) != 0)
        err = error_from_errno(errno, "cannot learn the page's port");
    self->site.port = ntohs(bound.sin_port);
    return err;
}

static lw_error *print_url(const ui_site *site) {
    buffer line = {0};
    buffer_printf(&line, "http://127.0.0.1:%d/%s/\n", site->port, site->token);
    lw_error *err = foreground_flush(&line);
    buffer_free(&line);
    return err;
}

static lw_error *serve(ui *self, int listener) {
    pthread_t follower;
    int failure = pthread_create(&follower, NULL, keep_following, self);
    if (failure)
        return error_from_errno(failure, "cannot start a thread");
    lw_error *err = print_url(&self->site);
    if (!err)
        err = ui_serve_browsers(&self->site, listener, foreground_stop_descriptor());
    lw_context_cancel(self->ctx);
    pthread_join(follower, NULL);
    return err;
}

/* Only the first session's failure ends the command. */
static lw_error *run(lw_context *ctx, void *argument) {
    ui *self = argument;
    int listener = -1;
    self->site.feed = ui_feed_new();
    lw_error *err = lw_context_new(&self->ctx, ctx);
    if (!err)
        err = ui_site_choose_token(&self->site);
    if (!err)
        err = listen_on_loopback(&listener, self);
    if (!err)
        err = ui_session_open(&self->session, self->ctx, self->site.feed, self->shows_secrets);
    if (!err)
        err = serve(self, listener);

    if (listener >= 0)
        close(listener);
    ui_session_free(self->session);
    lw_context_free(self->ctx);
    ui_feed_free(self->site.feed);
    return err;
}

int command_ui(int argc, char **argv) {
    ui self = {0};
    const flag flags[] = {
        {"port", 0, "NUMBER", "the port on 127.0.0.1; by default a free one", .number = &self.port},
        {"show-secrets", 0, NULL, "do not mask a Secret's values in diffs",
         .on = &self.shows_secrets},
        {0},
    };
    command_line line = {
        .command = "ui",
        .about = "Serve a live page of the cluster, and print its URL: events on their way from "
                 "write to handler,\ntheir diffs, each watcher's lag, and pods on nodes. Whoever "
                 "has the URL sees all of that.\nIt needs a listwatch server, and an "
                 "administrator.",
        .flags = flags,
        .more_flags = cluster_flags,
    };
    int status = flags_parse(&line, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    if (self.port > UINT16_MAX)
        return usage_error("ui", "--port must be at most %d", UINT16_MAX);
    return exit_status_of(foreground_run(run, &self));
}
