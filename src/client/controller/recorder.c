/* Equal events about one object are a series, which is one Event on the server. A work queue holds
 * the series that have something to send, and one thread works it off. The first occurrence goes at
 * once; repeats are gathered for a while, so that a failing loop does not become a flood of writes.
 *
 * Lock order: the recorder's mutex, then the queue's. */
#include <listwatch/recorder.h>

#include "alloc.h"
#include "clock.h"
#include "context.h"
#include "errors.h"
#include "hash_map.h"
#include "options.h"
#include "rest/discovery.h"
#include "thread.h"

#include <inttypes.h>
#include <listwatch/dynamic.h>
#include <listwatch/queue.h>

enum {
    MOST_SERIES = 4096,
    REPEAT_INTERVAL_MS = 5 * 1000,
    SEND_TIMEOUT_MS = 30 * 1000,
    FIRST_RETRY_MS = 200,
    MOST_RETRIES = 8,
    LONGEST_NAME_PREFIX = 200,
};

typedef struct occurrences {
    int64_t count;
    int64_t last_us;
} occurrences;

typedef struct series {
    list link; /* in `unsent` or `sent` */
    bool is_unsent;
    lw_object *event; /* as it first occurred */
    occurrences seen;
    bool may_exist;
    int64_t quiet_until;
    char signature[];
} series;

struct lw_recorder {
    lw_client *client;
    lw_recorder_options options;
    lw_object *source;
    lw_queue *queue;
    lw_context *ctx;
    thread sender;

    pthread_mutex_t mutex; /* guards the rest */
    hash_map series;
    list unsent;
    list sent; /* oldest first; only these may be freed */
    condition all_sent;
    size_t flushers;
    int64_t latest_name_us;
};

/* Takes `err`. */
static void report(const lw_recorder *self, lw_error *err) {
    err = lw_error_wrap(err, "an event was not recorded");
    if (err && self->options.on_error)
        self->options.on_error(err, self->options.argument);
    lw_error_free(err);
}

static void series_free(series *self) {
    lw_object_unref(self->event);
    alloc_free(self);
}

static void move_series(lw_recorder *self, series *moved, bool is_unsent) {
    list_remove(&moved->link);
    list_append(is_unsent ? &self->unsent : &self->sent, &moved->link);
    moved->is_unsent = is_unsent;
    if (list_is_empty(&self->unsent))
        condition_broadcast(&self->all_sent);
}

static lw_error *patch_event(const lw_recorder *self, lw_context *ctx, const lw_object *event,
                             const lw_object *patch) {
    buffer key = {0};
    buffer_printf(&key, "%s/%s", lw_object_namespace(event), lw_object_name(event));
    lw_error *err = key.failed ? error_out_of_memory()
                               : lw_patch(NULL, ctx, self->client, "v1/events", buffer_text(&key),
                                          LW_PATCH_MERGE, patch, NULL);
    buffer_free(&key);
    return err;
}

/* The Event may have expired, or an attempt that seemed to fail may have made it. */
static lw_error *send_event(const lw_recorder *self, series *sending, occurrences seen) {
    lw_context *ctx = NULL;
    lw_object *patch = NULL;
    lw_object *event = NULL;
    lw_error *err = lw_context_with_timeout(&ctx, self->ctx, SEND_TIMEOUT_MS);
    if (!err)
        err = lw_object_build(&patch, "{count: %I, lastTimestamp: %s}", seen.count,
                              timestamp_seconds(seen.last_us).text);
    if (!err)
        err = lw_object_merge(&event, sending->event, "%o", patch);
    if (!err && sending->may_exist)
        err = patch_event(self, ctx, event, patch);
    if (sending->may_exist ? lw_error_is(err, LW_ERROR_NOT_FOUND) : !err) {
        lw_error_free(err);
        sending->may_exist = true;
        err = lw_create(NULL, ctx, self->client, "v1/events", event, NULL);
    }
    lw_object_unref(event);
    lw_object_unref(patch);
    lw_context_free(ctx);
    return err;
}

static bool is_worth_retrying(const lw_error *err) {
    int code = lw_error_code(err);
    return err && (code == 0 || code == HTTP_CONFLICT || code == HTTP_TOO_MANY_REQUESTS ||
                   code >= HTTP_INTERNAL_ERROR);
}

static void send_series(lw_recorder *self, const char *signature) {
    pthread_mutex_lock(&self->mutex);
    series *sending = hash_map_get(&self->series, signature);
    bool is_unsent = sending && sending->is_unsent;
    occurrences seen = is_unsent ? sending->seen : (occurrences){0};
    pthread_mutex_unlock(&self->mutex);
    if (!is_unsent)
        return;

    lw_error *err = send_event(self, sending, seen);
    if (lw_context_is_done(self->ctx) ||
        (is_worth_retrying(err) && lw_queue_failures(self->queue, signature) < MOST_RETRIES)) {
        lw_error_free(err);
        lw_queue_retry(self->queue, signature);
        return;
    }
    lw_queue_forget(self->queue, signature);
    report(self, err);

    pthread_mutex_lock(&self->mutex);
    sending->quiet_until = library_deadline_after(REPEAT_INTERVAL_MS);
    int64_t delay_ms = self->flushers > 0 ? 0 : REPEAT_INTERVAL_MS;
    if (sending->seen.count == seen.count)
        move_series(self, sending, false);
    else
        lw_error_free(lw_queue_add_after(self->queue, signature, delay_ms));
    pthread_mutex_unlock(&self->mutex);
}

static void run_sender(void *recorder) {
    lw_recorder *self = recorder;
    const char *signature = NULL;
    lw_error *err = NULL;
    while (!(err = lw_queue_get(&signature, self->ctx, self->queue))) {
        send_series(self, signature);
        lw_queue_done(self->queue, signature);
    }
    lw_error_free(err);
}

/* The object's name and the time, which no two of a recorder's events share. */
static lw_error *name_event(lw_object **out, lw_recorder *self, const lw_object *draft,
                            const lw_object *object) {
    int64_t now_us = clock_unix_us();
    self->latest_name_us = now_us > self->latest_name_us ? now_us : self->latest_name_us + 1;
    const char *prefix = lw_object_name(object);
    buffer name = {0};
    buffer_printf(&name, "%s.%" PRIx64, strlen(prefix) <= LONGEST_NAME_PREFIX ? prefix : "event",
                  self->latest_name_us);

    const char *version = lw_object_string(object, "/metadata/resourceVersion", NULL);
    const char *namespace_name = lw_object_namespace(object);
    lw_error *err = name.failed ? error_out_of_memory() : NULL;
    if (!err)
        err = lw_object_merge(
            out, draft,
            "{metadata: {name: %s, namespace: %s}, involvedObject: {resourceVersion: %s},"
            " firstTimestamp: %s, source: %o, reportingComponent: %o, reportingInstance: %o}",
            buffer_text(&name), *namespace_name ? namespace_name : "default", version,
            timestamp_seconds(now_us).text, self->source, lw_object_get(self->source, "/component"),
            lw_object_get(self->source, "/host"));
    buffer_free(&name);
    return err;
}

static lw_error *make_room(lw_recorder *self) {
    if (self->series.count < MOST_SERIES)
        return NULL;
    list *oldest = list_pop(&self->sent);
    if (!oldest)
        return lw_error_new(LW_ERROR_TOO_MANY_REQUESTS, "%d others are waiting", MOST_SERIES);
    series_free(hash_map_remove(&self->series, CONTAINER_OF(oldest, series, link)->signature));
    return NULL;
}

static lw_error *start_series(series **out, lw_recorder *self, const char *signature,
                              const lw_object *draft, const lw_object *object) {
    size_t size = strlen(signature) + 1;
    series *made = alloc_zeroed(1, sizeof *made + size);
    if (!made)
        return error_out_of_memory();
    memcpy(made->signature, signature, size);
    lw_error *err = make_room(self);
    if (!err)
        err = name_event(&made->event, self, draft, object);
    if (!err && !hash_map_put(&self->series, made->signature, made))
        err = error_out_of_memory();
    if (err) {
        series_free(made);
        return err;
    }
    move_series(self, made, false);
    *out = made;
    return NULL;
}

static lw_error *count_occurrence(lw_recorder *self, const char *signature, const lw_object *draft,
                                  const lw_object *object) {
    series *found = hash_map_get(&self->series, signature);
    lw_error *err = found ? NULL : start_series(&found, self, signature, draft, object);
    if (!found)
        return err;
    if (!found->is_unsent)
        err = lw_queue_add_after(self->queue, signature, found->quiet_until - library_now_ms());
    if (err)
        return err;
    found->seen = (occurrences){found->seen.count + 1, clock_unix_us()};
    move_series(self, found, true);
    return NULL;
}

/* What the occurrences of a series have in common. */
static lw_error *draft_event(lw_object **out, const lw_object *object, lw_severity severity,
                             const char *reason, const char *message) {
    const char *kind = lw_object_string(object, "/kind", "");
    const char *api_version = lw_object_string(object, "/apiVersion", "");
    if (!*kind || !*api_version || !*lw_object_name(object) ||
        text_equal(kind, "PartialObjectMetadata"))
        return lw_error_new(LW_ERROR_BAD_INPUT, "its object lacks an apiVersion, a kind or a name");
    return lw_object_build(out,
                           "{apiVersion: 'v1', kind: 'Event', type: %s, reason: %s, message: %s,"
                           " involvedObject: {apiVersion: %s, kind: %s, namespace: %o, name: %s,"
                           " uid: %o}}",
                           severity == LW_SEVERITY_WARNING ? "Warning" : "Normal", reason, message,
                           api_version, kind, lw_object_get(object, "/metadata/namespace"),
                           lw_object_name(object), lw_object_get(object, "/metadata/uid"));
}

void lw_record(lw_recorder *recorder, const lw_object *object, lw_severity severity,
               const char *reason, const char *format, ...) {
    buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);

    lw_object *draft = NULL;
    char *signature = NULL;
    lw_error *err = message.failed
                        ? error_out_of_memory()
                        : draft_event(&draft, object, severity, reason, buffer_text(&message));
    if (!err)
        err = lw_object_to_json(&signature, draft);
    if (signature) {
        pthread_mutex_lock(&recorder->mutex);
        err = count_occurrence(recorder, signature, draft, object);
        pthread_mutex_unlock(&recorder->mutex);
    }
    report(recorder, err);
    lw_string_free(signature);
    lw_object_unref(draft);
    buffer_free(&message);
}

lw_error *lw_recorder_flush(lw_context *ctx, lw_recorder *recorder) {
    lw_error *err = NULL;
    pthread_mutex_lock(&recorder->mutex);
    recorder->flushers++;
    LIST_EACH(link, &recorder->unsent) {
        if (!err)
            err = lw_queue_add(recorder->queue, CONTAINER_OF(link, series, link)->signature);
    }
    while (!err && !list_is_empty(&recorder->unsent) && !(err = lw_context_error(ctx)))
        condition_wait(&recorder->all_sent, &recorder->mutex, ctx, LW_FOREVER);
    recorder->flushers--;
    pthread_mutex_unlock(&recorder->mutex);
    return err;
}

static lw_error *start(lw_recorder *self, const char *component, const lw_recorder_options *given) {
    if (text_is_empty(component))
        return lw_error_new(LW_ERROR_BAD_INPUT, "a recorder needs the name of its component");
    const lw_queue_options retries = {.size = sizeof retries, .first_retry_ms = FIRST_RETRY_MS};
    lw_error *err = OPTIONS_READ(&self->options, given);
    if (!err)
        err = lw_object_build(&self->source, "{component: %s, host: %s}", component,
                              self->options.instance);
    if (!err)
        err = lw_queue_new(&self->queue, &retries);
    if (!err)
        err = lw_context_new(&self->ctx, NULL);
    return err ? err : thread_start(&self->sender, "lw-recorder", run_sender, self);
}

lw_error *lw_recorder_new(lw_recorder **out, lw_client *client, const char *component,
                          const lw_recorder_options *options) {
    lw_recorder *self = *out = ALLOC(lw_recorder);
    if (!self)
        return error_out_of_memory();
    self->client = client_ref(client);
    pthread_mutex_init(&self->mutex, NULL);
    list_init(&self->unsent);
    list_init(&self->sent);
    condition_init(&self->all_sent);

    lw_error *err = start(self, component, options);
    if (err) {
        lw_recorder_free(self);
        *out = NULL;
    }
    return err;
}

void lw_recorder_free(lw_recorder *recorder) {
    if (!recorder)
        return;
    lw_context_cancel(recorder->ctx);
    thread_join(&recorder->sender);
    HASH_MAP_EACH(entry, &recorder->series)
        series_free(entry->value);
    hash_map_free(&recorder->series);
    lw_context_free(recorder->ctx);
    lw_queue_free(recorder->queue);
    lw_object_unref(recorder->source);
    lw_client_free(recorder->client);
    pthread_mutex_destroy(&recorder->mutex);
    alloc_free(recorder);
}
