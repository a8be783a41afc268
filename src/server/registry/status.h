/* The errors of the API, with the codes, reasons and details that clients go by. */
#pragma once

#include "errors.h"
#include "schema/builtin.h"

/* What an error is about. `kind` is usually a plural, such as "pods". */
typedef struct subject {
    const char *group;
    const char *kind;
    const char *name;
} subject;

static inline subject subject_of(const api_resource *api, const char *name) {
    return (subject){api->group, api->plural, name};
}

/* A Status's details, without the parts that are empty. */
json *subject_to_details(arena *arena, subject about);

lw_error *status_not_found(subject about);
lw_error *status_already_exists(subject about);
lw_error *status_conflict(subject about, const char *format, ...) LW_PRINTF(2, 3);
lw_error *status_forbidden(subject about, const char *format, ...) LW_PRINTF(2, 3);
lw_error *status_bad_request(const char *format, ...) LW_PRINTF(1, 2);

/* Takes any error and makes it a 400. NULL stays NULL, and a 413 stays one. */
lw_error *status_as_bad_request(lw_error *err);

/* A 500 with no reason, which is how kube-apiserver answers some mistakes of the client. */
lw_error *status_unexplained(const char *format, ...) LW_PRINTF(1, 2);

/* Takes an error and makes it one of those, unless it is a 413. */
lw_error *status_as_unexplained(lw_error *err);

/* A refusal by the router, before any resource has seen the request. */
lw_error *status_unrouted(http_status code, const char *reason, const char *message);
lw_error *status_no_such_path(void);
lw_error *status_method_not_allowed(void);

lw_error *status_expired(int64_t revision);
lw_error *status_version_too_large(int64_t wanted, int64_t current);

/* Takes `err` and returns it with the advice to try again. */
lw_error *status_retry_after(lw_error *err, int64_t seconds);

/* Takes `err` and returns it with one more entry in details.causes. `field` may be NULL. */
lw_error *status_add_cause(lw_error *err, const char *reason, const char *field,
                           const char *message);
