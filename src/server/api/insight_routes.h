/* The routes that show list/watch at work: watchers, trace and history. docs/debugging.md describes
 * them. */
#pragma once

#include "api/request.h"
#include "insight/interest.h"

#define PATH_WATCHERS "/listwatch/v1/watchers"
#define PATH_TRACE "/listwatch/v1/trace"
#define PATH_HISTORY "/listwatch/v1/history"

#define MEDIA_JSON_LINES "application/jsonl"

/* Whether the request is for one of them. They authorise for themselves, and not by path. */
bool insight_owns(const request *self);

lw_error *serve_watchers(request *self);
lw_error *serve_trace(request *self);
lw_error *serve_history(request *self);

/* For a request that has been routed to a resource. It borrows from the request. */
client_interest request_interest(const request *self);

/* Once any request has been answered: counts it if it was a read. */
void insight_note_request(const request *self);

/* For the handlers. */

lw_error *insight_require_administrator(const request *self);

/* A GET of exactly `path`, with none but these parameters. */
lw_error *insight_check_request(request *self, const char *path, const char *const *parameters);

/* "" if it is absent. */
const char *insight_parameter(const request *self, const char *name);

/* Sets the request's resource from the parameters group, version and resource. */
lw_error *insight_find_resource(request *self);
