/* The reflector's states. Each is a function that returns the next.
 *
 *     STREAMING ── fails ──► PAGING           Every list is a consistent one, so it is never older
 *       ▲   └──────┐  ┌────────┘              than what came before, even from a lagging replica.
 *       │          ▼  ▼                       Its events are in no order: a list that breaks off
 *       ├─ 410 ─ WATCHING ◄──┐                leaves nothing to resume from.
 *       │          │ breaks  │ not behind us
 *       │          ▼         │                A server that was restored from a backup accepts a
 *       └─ behind us ─ CHECKING               watch from its future in silence. Hence the check.
 *
 * Every failure is followed by a jittered pause. The pauses grow until a watch gets somewhere. */
#include "informer/reflector.h"

#include "clock.h"
#include "errors.h"
#include "informer/resource_version.h"

enum {
    FIRST_BACKOFF_MS = 200,
    LONGEST_BACKOFF_MS = 30 * 1000,
    LONGEST_RETRY_AFTER_MS = 5 * 60 * 1000,
    HEALTHY_WATCH_MS = 10 * 1000,
    SHORTEST_WATCH_SECONDS = 5 * 60,

    /* How long a server may say nothing. One that ignores sendInitialEvents never ends them. */
    STREAMING_SILENCE_MS = 10 * 1000,
    REQUEST_SILENCE_MS = 90 * 1000,
    WATCH_SILENCE_MS = 150 * 1000, /* more than two of the usual gaps between bookmarks */
};

typedef enum state {
    STREAMING,
    PAGING,
    WATCHING,
    CHECKING,
} state;

static int64_t random_below(reflector *self, int64_t bound) {
    self->random = self->random * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(self->random >> 33) % bound;
}

/* Takes and reports `err`, which may be NULL. */
static state back_off(reflector *self, lw_error *err, state next) {
    self->source->methods->close(self->source);
    self->backoff_ms = self->backoff_ms ? self->backoff_ms * 2 : FIRST_BACKOFF_MS;
    if (self->backoff_ms > LONGEST_BACKOFF_MS)
        self->backoff_ms = LONGEST_BACKOFF_MS;
    int64_t half = self->backoff_ms / 2;
    int64_t asked = lw_error_retry_after_ms(err);
    if (asked > LONGEST_RETRY_AFTER_MS)
        asked = LONGEST_RETRY_AFTER_MS;
    int64_t pause = (asked > half ? asked : half) + random_below(self, half);

    if (err && !lw_context_is_done(self->ctx))
        self->report(self, err);
    else
        lw_error_free(err);
    lw_context_sleep(self->ctx, pause);
    return next;
}

static state listing(const reflector *self) {
    return self->options->uses_paged_list || self->refuses_streaming ? PAGING : STREAMING;
}

static void replace(lw_object **held, const lw_object *object) {
    lw_object_unref(*held);
    *held = lw_object_ref(object);
}

static void move_to(reflector *self, const lw_object *position) {
    replace(&self->position, position);
    replace(&self->resume_point, position);
}

/* etcd deletes the Events that expire together in one revision, and a watch may break between two
 * of them. So that revision is asked for again; to hear of a deletion twice does no harm. */
static void move_past_deletion(reflector *self, const lw_object *deleted) {
    if (!text_equal(self->source->resource->plural, "events")) {
        move_to(self, deleted);
    } else if (!text_equal(lw_object_resource_version(deleted),
                           lw_object_resource_version(self->position))) {
        replace(&self->resume_point, self->position);
        replace(&self->position, deleted);
    }
}

static lw_list_options selection(const reflector *self) {
    return (lw_list_options){
        .size = sizeof(lw_list_options),
        .namespace_name = self->options->namespace_name,
        .label_selector = self->options->label_selector,
        .field_selector = self->options->field_selector,
        .metadata_only = self->options->metadata_only,
    };
}

static lw_error *open_stream(reflector *self, state purpose) {
    lw_list_options options = selection(self);
    if (purpose == PAGING) {
        options.page_size = self->needs_one_page ? -1 : 0;
    } else {
        options.bookmarks = true;
        options.timeout_seconds =
            SHORTEST_WATCH_SECONDS + random_below(self, SHORTEST_WATCH_SECONDS);
    }
    if (purpose == STREAMING) {
        options.send_initial_events = true;
        options.resource_version_match = "NotOlderThan";
    } else if (purpose == WATCHING) {
        options.resource_version = lw_object_resource_version(self->resume_point);
    }

    const source_methods *methods = self->source->methods;
    lw_context *ctx = NULL;
    lw_error *err = lw_context_with_timeout(&ctx, self->ctx, REQUEST_SILENCE_MS);
    if (!err)
        err = (purpose == PAGING ? methods->open_list : methods->open_watch)(self->source, ctx,
                                                                             &options);
    lw_context_free(ctx);
    return err;
}

static lw_error *read_event(lw_object **out, lw_event_type *type, reflector *self,
                            int64_t silence_ms) {
    *out = NULL;
    lw_context *ctx = NULL;
    lw_error *err = lw_context_error(self->ctx);
    if (!err)
        err = lw_context_with_timeout(&ctx, self->ctx, silence_ms);
    if (!err)
        err = self->source->methods->next(out, type, ctx, self->source);
    lw_context_free(ctx);
    return err;
}

static lw_error *transform(lw_object **out, const reflector *self, const lw_object *object) {
    static const char *(*const identity[])(const lw_object *) = {
        lw_object_name, lw_object_namespace, lw_object_uid, lw_object_resource_version};

    lw_error *err = self->options->transform(out, object, self->options->argument);
    for (size_t i = 0; !err && i < COUNT_OF(identity); i++) {
        if (!text_equal(identity[i](*out), identity[i](object)))
            err = lw_error_new(LW_ERROR_BAD_INPUT,
                               "it changed the name, namespace, uid or resourceVersion");
    }
    return lw_error_wrap(err, "transform of %s", lw_object_name(object));
}

/* Borrows `object`. */
static lw_error *emit(reflector *self, delta_type type, const lw_object *object) {
    bool is_item = type == DELTA_LISTED || type == DELTA_STORED || type == DELTA_DELETED;
    bool is_position = type != DELTA_LIST_BEGAN && type != DELTA_LISTED;
    if (is_item && !*lw_object_name(object))
        return lw_error_new(LW_ERROR_BAD_INPUT, "the server sent an object without a name");
    if (is_position && !*lw_object_resource_version(object))
        return lw_error_new(LW_ERROR_BAD_INPUT, "the server gave no resourceVersion to watch from");

    delta next = {.type = type, .list_number = self->list_number};
    lw_error *err = NULL;
    if (is_item && self->options->transform)
        err = transform(&next.object, self, object);
    else
        next.object = lw_object_ref(object);
    if (err) {
        lw_object_unref(next.object);
        return err;
    }

    delta_fifo_push(self->fifo, next);
    if (type == DELTA_DELETED)
        move_past_deletion(self, object);
    else if (is_position)
        move_to(self, object);
    return NULL;
}

static bool ends_list(lw_event_type type, const lw_object *object) {
    const lw_object *annotations = lw_object_get(object, "/metadata/annotations");
    const lw_object *mark = lw_object_member(annotations, INITIAL_EVENTS_END);
    return type == LW_EVENT_BOOKMARK && text_equal(lw_object_string(mark, "", ""), "true");
}

/* On success the stream stays open, and there is a position unless the server never marked the end
 * of the list. Nobody waits for one item of a list, so the FIFO may fill. */
static lw_error *read_list(reflector *self, int64_t silence_ms) {
    lw_error *err = emit(self, DELTA_LIST_BEGAN, NULL);
    for (bool has_more = true; !err && has_more;) {
        lw_object *object = NULL;
        lw_event_type type = LW_EVENT_BOOKMARK;
        err = read_event(&object, &type, self, silence_ms);
        has_more = object && type == LW_EVENT_ADDED;
        if (has_more)
            err = emit(self, DELTA_LISTED, object);
        else if (ends_list(type, object))
            err = emit(self, DELTA_LIST_ENDED, object);
        lw_object_unref(object);
    }
    delta_fifo_drain(self->fifo);
    return err;
}

static lw_error *begin_list(reflector *self, state purpose) {
    move_to(self, NULL);
    self->list_number++;
    return open_stream(self, purpose);
}

/* Whether watching again from the same version would only fail again. */
static bool needs_new_list(const lw_error *err) {
    int code = lw_error_code(err);
    return code == HTTP_GONE || code == HTTP_BAD_REQUEST || code == HTTP_UNPROCESSABLE ||
           lw_error_is(err, LW_ERROR_BAD_INPUT) ||
           lw_error_has_cause(err, LW_CAUSE_RESOURCE_VERSION_TOO_LARGE);
}

static lw_error *take_event(reflector *self, lw_event_type type, const lw_object *object) {
    const char *version = lw_object_resource_version(object);
    const char *position = lw_object_resource_version(self->position);
    bool is_past = version_is_older(version, position);
    if (type == LW_EVENT_BOOKMARK)
        return is_past ? NULL : emit(self, DELTA_BOOKMARK, object);
    if (is_past)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the server sent version %s after %s", version,
                            position);
    return emit(self, type == LW_EVENT_DELETED ? DELTA_DELETED : DELTA_STORED, object);
}

/* No change stays in the FIFO while this waits for another. */
static lw_error *read_change(lw_object **out, lw_event_type *type, reflector *self) {
    if (self->fifo->count > 0 && !lw_context_is_done(self->ctx)) {
        lw_error *err = self->source->methods->poll(out, type, self->source);
        if (err || *out)
            return err;
        delta_fifo_drain(self->fifo);
    }
    return read_event(out, type, self, WATCH_SILENCE_MS);
}

/* Reads an open watch until it ends, or is silent for too long. */
static lw_error *read_changes(reflector *self, bool *was_silent) {
    lw_error *err = NULL;
    for (bool has_more = true; !err && has_more;) {
        lw_object *object = NULL;
        lw_event_type type = LW_EVENT_BOOKMARK;
        err = read_change(&object, &type, self);
        *was_silent = lw_error_is(err, LW_ERROR_DEADLINE_EXCEEDED);
        has_more = object != NULL;
        if (has_more)
            err = take_event(self, type, object);
        lw_object_unref(object);
    }
    delta_fifo_drain(self->fifo);
    return err;
}

static state follow(reflector *self) {
    lw_object *start = lw_object_ref(self->position);
    int64_t healthy_at = library_deadline_after(HEALTHY_WATCH_MS);
    bool was_silent = false;
    lw_error *err = read_changes(self, &was_silent);
    bool has_moved =
        !text_equal(lw_object_resource_version(start), lw_object_resource_version(self->position));
    lw_object_unref(start);

    bool must_list = needs_new_list(err);
    bool was_healthy = library_now_ms() >= healthy_at || (has_moved && !must_list);
    if (was_healthy)
        self->backoff_ms = 0;
    if (!err && was_healthy)
        return has_moved ? WATCHING : CHECKING;

    /* Neither a quiet resource nor a compaction is anybody's fault. */
    if (was_silent || lw_error_code(err) == HTTP_GONE) {
        lw_error_free(err);
        err = NULL;
    }
    return back_off(self, lw_error_wrap(err, "watch"), must_list ? listing(self) : CHECKING);
}

static state run_streaming(reflector *self) {
    lw_error *err = begin_list(self, STREAMING);
    int code = lw_error_code(err);
    if (code == HTTP_TOO_MANY_REQUESTS || (err && code == 0))
        return back_off(self, lw_error_wrap(err, "list"), STREAMING);
    self->refuses_streaming = code == HTTP_BAD_REQUEST || code == HTTP_UNPROCESSABLE;

    if (!err)
        err = read_list(self, STREAMING_SILENCE_MS);
    if (self->position)
        return follow(self);
    if (lw_error_is(err, LW_ERROR_CONNECTION) || lw_error_is(err, LW_ERROR_OUT_OF_MEMORY))
        return back_off(self, lw_error_wrap(err, "list"), PAGING);
    lw_error_free(err); /* if streaming is not to blame, the paged list will meet it too */
    return PAGING;
}

static state run_paging(reflector *self) {
    lw_error *err = begin_list(self, PAGING);
    if (!err)
        err = read_list(self, REQUEST_SILENCE_MS);
    if (self->position) {
        self->needs_one_page = false;
        return WATCHING;
    }
    /* Pages that take longer than the server keeps its history would never get to the end. */
    self->needs_one_page |= lw_error_code(err) == HTTP_GONE;
    return back_off(self, lw_error_wrap(err, "list"), PAGING);
}

static state run_watching(reflector *self) {
    lw_error *err = open_stream(self, WATCHING);
    if (!err)
        return follow(self);
    state next = needs_new_list(err)                            ? listing(self)
                 : lw_error_code(err) == HTTP_TOO_MANY_REQUESTS ? WATCHING
                                                                : CHECKING;
    return back_off(self, lw_error_wrap(err, "watch"), next);
}

static state run_checking(reflector *self) {
    const lw_list_options options = selection(self);
    lw_object *newest = NULL;
    lw_context *ctx = NULL;
    lw_error *err = lw_context_with_timeout(&ctx, self->ctx, REQUEST_SILENCE_MS);
    if (!err)
        err = self->source->methods->read_version(&newest, ctx, self->source, &options);
    lw_context_free(ctx);

    /* A client may be allowed to watch and not to list. */
    int code = lw_error_code(err);
    if (err && code != HTTP_FORBIDDEN && code != HTTP_METHOD_NOT_ALLOWED)
        return back_off(self, lw_error_wrap(err, "resume"), CHECKING);
    lw_error_free(err);

    const char *theirs = lw_object_resource_version(newest);
    const char *ours = lw_object_resource_version(self->position);
    bool went_back = version_is_older(theirs, ours);
    if (went_back)
        self->report(self, lw_error_new(LW_ERROR_EXPIRED,
                                        "the server went back from version %s to %s, as after a "
                                        "restore from a backup",
                                        ours, theirs));
    lw_object_unref(newest);
    return went_back ? listing(self) : WATCHING;
}

void reflector_run(reflector *self) {
    static state (*const run[])(reflector *) = {
        [STREAMING] = run_streaming,
        [PAGING] = run_paging,
        [WATCHING] = run_watching,
        [CHECKING] = run_checking,
    };

    self->random = (uint64_t)clock_unix_us() ^ (uintptr_t)self;
    for (state next = listing(self); !lw_context_is_done(self->ctx);) {
        next = run[next](self);
        self->source->methods->close(self->source);
    }
    move_to(self, NULL);
}
