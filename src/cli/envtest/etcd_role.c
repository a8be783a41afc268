/* The stand-in for etcd: two answers over plain HTTP, one connection at a time. */
#include "envtest.h"

#include "../commands.h"
#include "../flags.h"
#include "../serve/supervise.h"
#include "errors.h"
#include "http/listener.h"
#include "log.h"
#include "net/http1.h"
#include "json/json.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCHEME "http://"

enum {
    READ_SIZE = 4096,
    PEER_PATIENCE_MS = 1000,
};

/* The path that is asked for, or NULL. */
static const char *read_target(arena *arena, int peer) {
    http1_parser parser = {0};
    http1_expect_request(&parser, arena);
    http1_event event = {HTTP1_NEED_MORE};
    lw_error *err = NULL;
    while (!err && event.type == HTTP1_NEED_MORE &&
           poll(&(struct pollfd){peer, POLLIN}, 1, PEER_PATIENCE_MS) > 0) {
        char piece[READ_SIZE];
        ssize_t length = read(peer, piece, sizeof piece);
        if (length <= 0)
            break;
        err = http1_parse(&event, &parser, &(bytes){piece, (size_t)length});
    }
    if (err)
        log_warn("refused a client: this is listwatch, which only stands in for etcd's health "
                 "check and has no etcd API");
    const char *target = !err && event.type == HTTP1_HEAD ? parser.head.target : NULL;
    lw_error_free(err);
    http1_parser_free(&parser);
    return target ? arena_copy(arena, target, strcspn(target, "?")) : NULL;
}

static void answer(int peer, const char *folder) {
    arena scratch = {0};
    const char *target = read_target(&scratch, peer);
    const json *found = text_equal(target, "/health") ? json_build(&scratch, "{health: 'true'}")
                        : text_equal(target, ENVTEST_FOLDER_ROUTE)
                            ? json_build(&scratch, "{folder: %s}", folder)
                            : NULL;
    const char *body = found ? json_to_text(&scratch, found)
                             : "{\"error\":\"this is listwatch, which has no etcd API\"}";
    const char *response = arena_printf(&scratch,
                                        "HTTP/1.1 %s\r\nContent-Type: application/json\r\n"
                                        "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                                        found ? "200 OK" : "404 Not Found", strlen(body), body);
    if (target)
        send(peer, response, strlen(response), MSG_NOSIGNAL);
    arena_free(&scratch);
}

static lw_error *answer_until_stopped(int listener, const char *folder) {
    struct pollfd sources[] = {{supervise_stop_descriptor(), POLLIN}, {listener, POLLIN}};
    if (sources[0].fd < 0)
        return error_from_errno(errno, "cannot wait for signals");
    while (!sources[0].revents) {
        poll(sources, COUNT_OF(sources), -1);
        int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (peer >= 0) {
            answer(peer, folder);
            close(peer);
        }
    }
    close(sources[0].fd);
    return NULL;
}

static lw_error *stand_in(arena *arena, const char *url, const char *data_folder) {
    if (!text_starts_with(url, SCHEME))
        return lw_error_new(LW_ERROR_BAD_INPUT, "--listen-client-urls must begin with " SCHEME);
    const char *address = url + strlen(SCHEME);
    address = arena_copy(arena, address, strcspn(address, ",/"));

    char *folder = NULL;
    if ((mkdir(data_folder, S_IRWXU) != 0 && errno != EEXIST) ||
        !(folder = realpath(data_folder, NULL)))
        return error_from_errno(errno, "cannot use the folder %s", data_folder);
    const char *store_folder = arena_printf(arena, "%s/listwatch", folder);
    free(folder);

    int listener = -1;
    lw_error *err = listener_open(&listener, address);
    if (err)
        return err;
    err = answer_until_stopped(listener, store_folder);
    close(listener);
    return err;
}

int envtest_act_as_etcd(int argc, char **argv) {
    const char *urls = SCHEME "localhost:2379";
    const char *data_folder = "default.etcd";
    const foreign_flag flags[] = {
        {"listen-client-urls", &urls},
        {"data-dir", &data_folder},
        {"advertise-client-urls"},
        {"listen-peer-urls"},
        {0},
    };
    log_configure(LOG_LEVEL_INFO, LOG_FORMAT_TEXT);
    int status = foreign_flags_parse(flags, ENVTEST_ETCD, argc, argv);
    if (status != FLAGS_PARSED)
        return status;

    supervise_hold_signals();
    arena strings = {0};
    lw_error *err = stand_in(&strings, urls, data_folder);
    arena_free(&strings);
    return exit_status_of(err);
}
