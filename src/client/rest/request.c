/* When a request is sent again:
 *
 *     what happened                                   a read             a write
 *     no connection could be made                     with new TLS files with new TLS files
 *     the server refused the stream unseen            yes                yes
 *     the connection broke after sending              yes                no: outcome unknown
 *     401                                             with new credentials, once
 *     429 with Retry-After                            yes                yes
 *     5xx with Retry-After                            yes                no: outcome unknown
 */
#include "rest/request.h"

#include "alloc.h"
#include "errors.h"
#include "options.h"
#include "rest/discovery.h"

enum {
    OWN_HEADER_COUNT = 5,
    FIRST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 16 * FIRST_PAUSE_MS,
    LONGEST_RETRY_AFTER_MS = 60 * 1000,
    NO_RETRY = -1,
};

typedef struct attempt {
    exchange_progress progress;
    credentials_stamp stamp;
    bool has_retry_after;
} attempt;

static lw_error *add_header(exchange *self, const char *name, const char *value) {
    if (!value)
        return NULL;
    if (!http_is_token(bytes_of(name)))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "a header's name has a character that none may have");
    for (const char *at = value; *at; at++) {
        if (((unsigned char)*at < ' ' && *at != '\t') || *at == '\x7f')
            return lw_error_new(LW_ERROR_BAD_INPUT, "the %s header has a control character", name);
    }

    char *lower = arena_string(&self->arena, name);
    text_lower(lower);
    value += strspn(value, " \t"); /* HTTP/2 forbids space around a value */
    size_t length = strlen(value);
    while (length > 0 && strchr(" \t", value[length - 1]))
        length--;
    self->headers[self->header_count++] =
        (http_header){lower, arena_copy(&self->arena, value, length)};
    return self->arena.failed ? error_out_of_memory() : NULL;
}

static lw_error *add_callers_headers(exchange *self, const char *const *headers) {
    for (; headers && *headers; headers += 2) {
        lw_error *err = headers[1] ? add_header(self, headers[0], headers[1])
                                   : lw_error_new(LW_ERROR_BAD_INPUT, "a header has no value");
        if (err || !headers[1])
            return err;
        const char *name = self->headers[self->header_count - 1].name;
        if (text_is_one_of(name,
                           TEXT_LIST("connection", "content-length", "host", "keep-alive",
                                     "proxy-connection", "te", "transfer-encoding", "upgrade")))
            return lw_error_new(LW_ERROR_BAD_INPUT, "the %s header cannot be set", name);
    }
    return NULL;
}

static lw_error *add_headers(exchange *self, const lw_client *client, const request *request,
                             const char *authorization) {
    const json *impersonation = client->config.impersonation;
    size_t given = 0;
    while (request->headers && request->headers[given])
        given++;
    self->headers = arena_zeroed(&self->arena, OWN_HEADER_COUNT + given + json_count(impersonation),
                                 sizeof *self->headers);
    if (!self->headers)
        return error_out_of_memory();
    lw_error *err = add_callers_headers(self, request->headers);

    bool has_body = request->body.length > 0;
    const char *const own[OWN_HEADER_COUNT][2] = {
        {"accept", request->accept},
        {"authorization", authorization},
        {"user-agent", client->options.user_agent},
        {"content-type", has_body ? request->content_type : NULL},
        {"content-length", has_body || request->is_write
                               ? arena_printf(&self->arena, "%zu", request->body.length)
                               : NULL},
    };
    for (size_t i = 0; i < OWN_HEADER_COUNT && !err; i++) {
        if (!http_find_header(self->headers, self->header_count, own[i][0]))
            err = add_header(self, own[i][0], own[i][1]);
    }
    if (http_find_header(self->headers, self->header_count, "impersonate-user"))
        return err;
    for (size_t i = 0; i < json_count(impersonation) && !err; i += 2)
        err = add_header(self, json_text(json_item(impersonation, i)),
                         json_text(json_item(impersonation, i + 1)));
    return err;
}

static lw_error *prepare(exchange *self, attempt *attempt, lw_context *ctx, lw_client *client,
                         const request *request) {
    const char *authorization = NULL;
    lw_error *err =
        credentials_get(&authorization, &attempt->stamp, &self->arena, ctx, client->credentials);
    if (err)
        return err;
    self->method = arena_string(&self->arena, request->method);
    self->target = arena_printf(&self->arena, "%s%s", client->config.server.path, request->path);
    self->body = request->body;
    return add_headers(self, client, request, authorization);
}

static lw_error *try_once(lw_response *out, attempt *attempt, lw_context *ctx, lw_client *client,
                          const request *request) {
    *out = (lw_response){.client = client_ref(client), .exchange = exchange_new(client->transport)};
    if (!out->exchange)
        return error_out_of_memory();
    lw_error *err = lw_context_error(ctx);
    if (!err && !request->is_watch)
        err = client_await_turn(client, ctx);
    if (!err)
        err = prepare(out->exchange, attempt, ctx, client, request);
    if (!err)
        err = exchange_run(&attempt->progress, ctx, out->exchange);
    if (err)
        return err;

    response_report_warnings(out);
    attempt->has_retry_after = lw_response_header(out, "retry-after") != NULL;
    if (!http_is_success(lw_response_code(out)))
        return response_failure(out, ctx);
    return request->reads_whole ? response_fill_all(out, ctx, SIZE_MAX) : NULL;
}

static bool have_credentials_changed(lw_context *ctx, lw_client *client, credentials_stamp used,
                                     bool were_refused) {
    arena scratch = {0};
    const char *authorization = NULL;
    credentials_stamp now = used;
    credentials_doubt(client->credentials, used, were_refused);
    lw_error_free(credentials_get(&authorization, &now, &scratch, ctx, client->credentials));
    arena_free(&scratch);
    return now.change != used.change;
}

static bool suggests_stale_credentials(const lw_error *err, const attempt *attempt) {
    return lw_error_code(err) == HTTP_UNAUTHORIZED ||
           (lw_error_is(err, LW_ERROR_CONNECTION) && attempt->progress == EXCHANGE_UNSENT);
}

static int64_t pause_before_retry(const lw_error *err, const attempt *attempt, bool is_write,
                                  int retries) {
    int64_t pause = retries == 0 ? 0 : FIRST_PAUSE_MS;
    for (int i = 1; i < retries && pause < LONGEST_PAUSE_MS; i++)
        pause *= 2;

    int code = lw_error_code(err);
    if (code == 0) {
        bool is_safe = attempt->progress == EXCHANGE_REFUSED ||
                       (attempt->progress == EXCHANGE_SENT && !is_write);
        return is_safe && lw_error_is(err, LW_ERROR_CONNECTION) ? pause : NO_RETRY;
    }

    /* A version from the future calls for a different request, not for patience. */
    bool is_safe = code == HTTP_TOO_MANY_REQUESTS ||
                   (code >= HTTP_INTERNAL_ERROR && !is_write &&
                    !lw_error_has_cause(err, LW_CAUSE_RESOURCE_VERSION_TOO_LARGE));
    int64_t asked = lw_error_retry_after_ms(err);
    if (!is_safe || !attempt->has_retry_after || asked > LONGEST_RETRY_AFTER_MS)
        return NO_RETRY;
    return asked > pause ? asked : pause;
}

lw_error *request_send(lw_response *out, lw_context *ctx, lw_client *client,
                       const request *request) {
    bool has_renewed = false;
    for (int retries = 0;; retries++) {
        attempt attempt = {0};
        lw_error *err = try_once(out, &attempt, ctx, client, request);
        if (!err)
            return NULL;
        response_close(out);

        int code = lw_error_code(err);
        if (request->is_write && attempt.progress == EXCHANGE_SENT &&
            (code == 0 || code >= HTTP_INTERNAL_ERROR))
            return error_with_unknown_outcome(err);

        int64_t pause = pause_before_retry(err, &attempt, request->is_write, retries);
        if (!has_renewed && suggests_stale_credentials(err, &attempt) &&
            have_credentials_changed(ctx, client, attempt.stamp, code == HTTP_UNAUTHORIZED)) {
            has_renewed = true;
            pause = 0;
        }
        if (pause == NO_RETRY || retries >= client->options.retries ||
            library_deadline_after(pause) >= context_deadline(ctx))
            return err;
        lw_error_free(err);
        lw_context_sleep(ctx, pause); /* if it ends, the next attempt says so */
    }
}

lw_error *request_call(json **out, arena *arena, lw_context *ctx, lw_client *client,
                       request request) {
    lw_response response = {0};
    request.reads_whole = true;
    lw_error *err = request_send(&response, ctx, client, &request);
    if (err)
        return err;
    err = out ? response_decode(out, arena, ctx, &response) : NULL;
    response_close(&response);
    return err && request.is_write ? error_with_unknown_outcome(err) : err;
}

void query_add(buffer *path, const char *name, const char *value) {
    if (!value)
        return;
    buffer_append_char(path, strchr(buffer_text(path), '?') ? '&' : '?');
    url_encode(path, name);
    buffer_append_char(path, '=');
    url_encode(path, value);
}

static lw_error *make_path(buffer *out, const char *path, const char *const *query) {
    if (!text_starts_with(path, "/"))
        return lw_error_new(LW_ERROR_BAD_INPUT, "a path must begin with a slash");
    for (const char *at = path; *at; at++) {
        if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~' || *at == '#')
            return lw_error_new(LW_ERROR_BAD_INPUT, "byte %td of the path must be escaped",
                                at - path);
    }
    buffer_append_text(out, path);
    for (; query && *query; query += 2) {
        if (!query[1])
            return lw_error_new(LW_ERROR_BAD_INPUT, "a query parameter has no value");
        query_add(out, query[0], query[1]);
    }
    buffer_text(out);
    return out->failed ? error_out_of_memory() : NULL;
}

lw_error *lw_rest(lw_response **out, lw_context *ctx, lw_client *client, const char *method,
                  const char *path, const lw_rest_options *options) {
    lw_rest_options given = {0};
    buffer target = {0};
    lw_response *response = ALLOC(lw_response);
    lw_error *err = response ? OPTIONS_READ(&given, options) : error_out_of_memory();
    if (!err && (!http_is_token(bytes_of(method)) || text_equal(method, "CONNECT")))
        err = lw_error_new(LW_ERROR_BAD_INPUT, "the method is not valid");
    if (!err)
        err = make_path(&target, path, given.query);
    if (!err) {
        const request request = {
            .method = method,
            .path = target.data,
            .accept = given.accept ? given.accept : JSON_MEDIA_TYPE ", */*",
            .content_type = given.content_type ? given.content_type : JSON_MEDIA_TYPE,
            .headers = given.headers,
            .body = {given.body, given.body ? given.body_length : 0},
            .is_write = !text_is_one_of(method, TEXT_LIST("GET", "HEAD", "OPTIONS")),
        };
        err = request_send(response, ctx, client, &request);
    }
    buffer_free(&target);
    if (out)
        *out = err ? NULL : response;
    if (err || !out)
        lw_response_free(response);
    return err;
}
