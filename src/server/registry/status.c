#include "registry/status.h"

#include <inttypes.h>

json *subject_to_details(arena *arena, subject about) {
    return json_build(arena, "{group: %s, kind: %s, name: %s}", text_or_null(about.group),
                      text_or_null(about.kind), text_or_null(about.name));
}

static lw_error *with_subject(lw_error *err, subject about) {
    arena scratch = {0};
    err = error_with_details(err, subject_to_details(&scratch, about));
    arena_free(&scratch);
    return err;
}

/* Puts, say, `deployments.apps "web"` and then `verdict` before the message. */
static lw_error *about_subject(lw_error *err, subject about, const char *lead,
                               const char *verdict) {
    buffer text = {0};
    buffer_printf(&text, "%s%s", lead, about.kind ? about.kind : "");
    if (!text_is_empty(about.group))
        buffer_printf(&text, ".%s", about.group);
    if (!text_is_empty(about.name))
        buffer_printf(&text, " \"%s\"", about.name);
    buffer_printf(&text, "%s%s", text.length ? verdict : "forbidden: ", err->message);

    lw_error *described = error_with_code(err->code, err->reason, "%s", buffer_text(&text));
    buffer_free(&text);
    lw_error_free(err);
    return with_subject(described, about);
}

lw_error *status_not_found(subject about) {
    return about_subject(error_with_code(HTTP_NOT_FOUND, LW_ERROR_NOT_FOUND, "not found"), about,
                         "", " ");
}

lw_error *status_already_exists(subject about) {
    lw_error *err = error_with_code(HTTP_CONFLICT, LW_ERROR_ALREADY_EXISTS, "already exists");
    return about_subject(err, about, "", " ");
}

lw_error *status_conflict(subject about, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lw_error *err = error_vformat(HTTP_CONFLICT, LW_ERROR_CONFLICT, format, arguments);
    va_end(arguments);
    return about_subject(err, about, "Operation cannot be fulfilled on ", ": ");
}

lw_error *status_forbidden(subject about, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lw_error *err = error_vformat(HTTP_FORBIDDEN, LW_ERROR_FORBIDDEN, format, arguments);
    va_end(arguments);
    return about_subject(err, about, "", " is forbidden: ");
}

lw_error *status_bad_request(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lw_error *err = error_vformat(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST, format, arguments);
    va_end(arguments);
    return err;
}

lw_error *status_as_bad_request(lw_error *err) {
    if (err && err->code == HTTP_TOO_LARGE)
        return err;
    lw_error *refusal = err ? status_bad_request("%s", err->message) : NULL;
    lw_error_free(err);
    return refusal;
}

lw_error *status_unexplained(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lw_error *err = error_vformat(HTTP_INTERNAL_ERROR, "", format, arguments);
    va_end(arguments);
    return err;
}

lw_error *status_as_unexplained(lw_error *err) {
    if (err->code == HTTP_TOO_LARGE)
        return err;
    lw_error *refusal = status_unexplained("%s", err->message);
    lw_error_free(err);
    return refusal;
}

lw_error *status_unrouted(http_status code, const char *reason, const char *message) {
    return with_subject(error_with_code((int)code, reason, "%s", message), (subject){0});
}

lw_error *status_no_such_path(void) {
    return status_unrouted(HTTP_NOT_FOUND, LW_ERROR_NOT_FOUND,
                           "the server could not find the requested resource");
}

lw_error *status_method_not_allowed(void) {
    return status_unrouted(HTTP_METHOD_NOT_ALLOWED, "MethodNotAllowed",
                           "the server does not allow this method on the requested resource");
}

lw_error *status_expired(int64_t revision) {
    return error_with_code(HTTP_GONE, LW_ERROR_EXPIRED,
                           "too old resource version: %" PRId64 " has been compacted", revision);
}

lw_error *status_version_too_large(int64_t wanted, int64_t current) {
    lw_error *err = error_with_code(
        HTTP_GATEWAY_TIMEOUT, LW_ERROR_TIMEOUT,
        "Timeout: Too large resource version: %" PRId64 ", current: %" PRId64, wanted, current);
    return status_add_cause(status_retry_after(err, 1), "ResourceVersionTooLarge", NULL,
                            "Too large resource version");
}

lw_error *status_retry_after(lw_error *err, int64_t seconds) {
    arena scratch = {0};
    json *details = json_ensure_object(error_to_status(&scratch, err), "details");
    json_set_integer(details, "retryAfterSeconds", seconds);
    err = error_with_details(err, details);
    arena_free(&scratch);
    return err;
}

lw_error *status_add_cause(lw_error *err, const char *reason, const char *field,
                           const char *message) {
    arena scratch = {0};
    json *details = json_ensure_object(error_to_status(&scratch, err), "details");
    json_append(
        json_ensure_array(details, "causes"),
        json_build(&scratch, "{reason: %s, field: %s, message: %s}", reason, field, message));
    err = error_with_details(err, details);
    arena_free(&scratch);
    return err;
}
