/* The routes under /listwatch/v1/, which kube-apiserver does not have. docs/commands.md says where
 * each is described. */
#pragma once

#include "api/request.h"

#define PATH_WATCHERS "/listwatch/v1/watchers"
#define PATH_TRACE "/listwatch/v1/trace"
#define PATH_HISTORY "/listwatch/v1/history"
#define PATH_FAULTS "/listwatch/v1/faults"
#define PATH_STORE "/listwatch/v1/store"

#define MEDIA_JSON_LINES "application/jsonl"

/* Whether the request is for one of the first three. No role has to allow their paths. */
bool insight_owns(const request *self);

lw_error *serve_watchers(request *self);
lw_error *serve_trace(request *self);
lw_error *serve_history(request *self);
lw_error *serve_faults(request *self);
lw_error *serve_store(request *self);

/* For the handlers. */

lw_error *insight_require_administrator(const request *self);

/* A GET of exactly `path`, with none but these parameters. */
lw_error *insight_check_request(request *self, const char *path, const char *const *parameters);

/* Sets the request's resource from the parameters group, version and resource. */
lw_error *insight_find_resource(request *self);
