/* What a server answers while it waits for its store. Nobody can be authorized yet, so the answers
 * say no more than the health checks do. */
#include "api/api.h"
#include "api/negotiate.h"
#include "registry/status.h"

void api_handle_while_starting(exchange *exchange) {
    const char *path = exchange_request(exchange)->path;
    buffer body = {0};
    if (text_starts_with(path, "/livez")) {
        buffer_append_text(&body, "ok");
        exchange_respond(exchange, HTTP_OK, MEDIA_TEXT, &body);
        return;
    }

    exchange_add_header(exchange, "retry-after", "1");
    if (text_starts_with(path, "/readyz") || text_starts_with(path, "/healthz")) {
        buffer_append_text(&body, "[-]etcd failed: reason withheld\n");
        exchange_respond(exchange, HTTP_INTERNAL_ERROR, MEDIA_TEXT, &body);
        return;
    }
    lw_error *err = error_with_code(HTTP_UNAVAILABLE, "ServiceUnavailable",
                                    "the server is starting, and waits for etcd");
    err = status_retry_after(err, 1);
    json_write(&body, error_to_status(exchange_arena(exchange), err));
    lw_error_free(err);
    exchange_respond(exchange, HTTP_UNAVAILABLE, "application/json", &body);
}
