#include "session.h"

#include "../cluster.h"
#include "../insight/trace_probe.h"
#include "../insight/trace_stream.h"
#include "alloc.h"
#include "clock.h"
#include "digest.h"
#include "errors.h"

#include <pthread.h>

enum {
    TURN_MS = 40,
    SURVEY_MS = 250,
    SURVEY_REST_FACTOR = 4, /* so that a large cluster's surveys take a fifth of the time */
    LONGEST_REST_MS = 2000,
    ANSWER_MS = 10 * 1000,
    SYNC_MS = 120 * 1000,
};

enum {
    PODS,
    NODES,
    PROBE_COUNT = 4,
};

static const char *const probed[PROBE_COUNT] = {
    [PODS] = "v1/pods",
    [NODES] = "v1/nodes",
    "apps/v1/deployments",
    "apps/v1/replicasets",
};

struct ui_session {
    ui_feed *feed;
    bool shows_secrets;
    lw_context *ctx; /* either thread cancels it when it fails */
    lw_client *client;
    arena arena;
    stream lines;
    json *opening;
    int64_t clock_offset_us;
    trace_probe *probes[PROBE_COUNT];
    lw_error *survey_failure; /* the surveying thread's, until it is joined */
};

/* The informers' watches share the trace's connection. */
static const char *own_address(const ui_session *self) {
    return json_text_at(self->opening, "address");
}

static lw_error *explain_silence(const ui_session *self, lw_error *err) {
    if (!lw_error_is(err, LW_ERROR_DEADLINE_EXCEEDED))
        return err;
    return lw_error_wrap(err, "%s does not answer", lw_client_server(self->client));
}

static lw_error *open_trace(ui_session *self) {
    lw_context *limit = NULL;
    lw_error *err = lw_context_with_timeout(&limit, self->ctx, ANSWER_MS);
    if (!err)
        err = trace_open(&self->opening, &self->clock_offset_us, &self->arena, &self->lines, limit,
                         self->client, &(insight_query){.has_objects = true});
    lw_context_free(limit);
    return explain_silence(self, err);
}

static lw_error *start_probes(ui_session *self) {
    lw_context *limit = NULL;
    lw_error *err = lw_context_with_timeout(&limit, self->ctx, SYNC_MS);
    for (size_t i = 0; !err && i < PROBE_COUNT; i++) {
        insight_query scope = {0};
        err = discovery_resolve(&scope.resource, limit, self->client, probed[i]);
        if (!err)
            err = trace_probe_start(&self->probes[i], limit, self->client, &scope,
                                    self->clock_offset_us);
    }
    lw_context_free(limit);
    return explain_silence(self, err);
}

lw_error *ui_session_open(ui_session **out, lw_context *ctx, ui_feed *feed, bool shows_secrets) {
    ui_session *self = *out = ALLOC(ui_session);
    self->feed = feed;
    self->shows_secrets = shows_secrets;
    lw_error *err = lw_context_new(&self->ctx, ctx);
    if (!err)
        err = cluster_connect(&self->client);
    if (!err)
        err = open_trace(self);
    if (!err)
        err = start_probes(self);
    if (err)
        return err;
    ui_feed_append(feed, ui_digest_hop(self->opening, own_address(self), false));
    ui_feed_report(feed, UI_REPORT_STATUS,
                   json_build(&self->arena, "{server: %s, showsSecrets: %b}",
                              lw_client_server(self->client), shows_secrets));
    return NULL;
}

void ui_session_free(ui_session *self) {
    if (!self)
        return;
    for (size_t i = 0; i < PROBE_COUNT; i++)
        trace_probe_free(self->probes[i]);
    insight_close(&self->lines);
    lw_client_free(self->client);
    lw_context_free(self->ctx);
    arena_free(&self->arena);
    alloc_free(self);
}

/* Surveys */

/* Its time limit is also how a server that hangs is noticed. */
static lw_error *survey_watchers(ui_session *self, arena *arena) {
    lw_context *limit = NULL;
    json *answer = NULL;
    lw_error *err = lw_context_with_timeout(&limit, self->ctx, ANSWER_MS);
    if (!err)
        err = insight_get(&answer, arena, limit, self->client, "watchers", &(insight_query){0});
    if (!err)
        ui_feed_report(self->feed, UI_REPORT_WATCHERS,
                       ui_digest_watchers(arena, answer, own_address(self)));
    lw_context_free(limit);
    return explain_silence(self, err);
}

static lw_error *survey_placement(ui_session *self, arena *arena) {
    lw_snapshot *nodes = NULL;
    lw_snapshot *pods = NULL;
    lw_error *err = lw_informer_list(&nodes, trace_probe_informer(self->probes[NODES]));
    if (!err)
        err = lw_informer_list(&pods, trace_probe_informer(self->probes[PODS]));
    if (!err)
        ui_feed_report(self->feed, UI_REPORT_PLACEMENT, ui_digest_placement(arena, nodes, pods));
    lw_snapshot_free(pods);
    lw_snapshot_free(nodes);
    return err;
}

static void *survey(void *argument) {
    ui_session *self = argument;
    lw_error *err = NULL;
    int64_t rest_ms = 0;
    while (!err && lw_context_sleep(self->ctx, rest_ms)) {
        int64_t began_ms = clock_monotonic_ms();
        arena scratch = {0};
        err = survey_placement(self, &scratch);
        if (!err)
            err = survey_watchers(self, &scratch);
        arena_free(&scratch);
        rest_ms = SURVEY_MS + (clock_monotonic_ms() - began_ms) * SURVEY_REST_FACTOR;
        rest_ms = rest_ms < LONGEST_REST_MS ? rest_ms : LONGEST_REST_MS;
    }
    self->survey_failure = lw_error_ignore(err, LW_ERROR_CANCELED);
    lw_context_cancel(self->ctx);
    return NULL;
}

/* The trace */

static void take_hop(const json *line, void *argument) {
    ui_session *self = argument;
    ui_feed_append(self->feed, ui_digest_hop(line, own_address(self), self->shows_secrets));
}

static void read_probes(ui_session *self) {
    arena scratch = {0};
    for (size_t i = 0; i < PROBE_COUNT; i++) {
        JSON_EACH_ITEM(line, trace_probe_take(&scratch, self->probes[i]))
            take_hop(line, self);
    }
    arena_free(&scratch);
}

lw_error *ui_session_follow(ui_session *self) {
    pthread_t surveyor;
    int failure = pthread_create(&surveyor, NULL, survey, self);
    if (failure)
        return error_from_errno(failure, "cannot start a thread");
    lw_error *err = NULL;
    while (!err && !lw_context_is_done(self->ctx)) {
        err = trace_read(self->ctx, &self->lines, TURN_MS, take_hop, self);
        read_probes(self);
    }
    lw_context_cancel(self->ctx);
    pthread_join(surveyor, NULL);
    if (!err)
        return self->survey_failure;
    lw_error_free(self->survey_failure);
    return err;
}
