/* A watch as a response body: the objects of a snapshot as ADDED events, if the client wants them,
 * and then the events after that snapshot's revision. Nothing is queued here. Each event is taken
 * from the cache when the connection has room for it. */
#include "api/encode.h"
#include "api/faults.h"
#include "api/interest.h"
#include "api/list_options.h"
#include "api/watch_fault.h"
#include "api/watch_frame.h"
#include "cache/snapshot.h"
#include "clock.h"

enum {
    /* Without timeoutSeconds a watch lasts between this and twice this, so they do not end
     * together. */
    USUAL_LIFETIME_MS = 30 * 60 * 1000,
    LONGEST_LIFETIME_SECONDS = 365 * 24 * 60 * 60,
    LAST_BOOKMARK_LEAD_MS = 2000,
};

/* It lives in the exchange's arena, and belongs to its loop. What every event touches comes first,
 * in few cache lines. */
typedef struct watch {
    body_source source;
    exchange *exchange;
    const api *api;
    watcher *watcher;  /* NULL once it has ended */
    lw_error *failure; /* to be sent as the last event */
    snapshot *initial; /* NULL once all of it has been sent */
    bool is_bookmark_due;
    bool is_ending;
    bool is_stopping; /* the server is */
    watch_framer framer;
    list_options options;
    roster_entry entry;
    watch_fault fault;

    scan initial_items;
    bool has_begun_initial;
    timer stall;

    timer alarm;
    int64_t deadline_ms;
    bool is_last_alarm;
} watch;

static void wake(void *context) {
    watch *self = context;
    exchange_resume(self->exchange);
}

static void drop_initial(watch *self) {
    timer_cancel(&self->stall);
    snapshot_free(self->initial);
    self->initial = NULL;
    self->entry.is_listing = false;
}

/* At once, even if the client is not reading, so that it keeps nothing alive in the cache. */
static void release(watch *self) {
    timer_cancel(&self->alarm);
    drop_initial(self);
    roster_leave(&self->entry);
    watch_fault_close(&self->fault);
    watcher_close(self->watcher);
    self->watcher = NULL;
}

static void wind_up(body_source *source) {
    watch *self = CONTAINER_OF(source, watch, source);
    self->is_ending = true;
    if (self->initial)
        release(self);
    wake(self);
}

static void give_up(timer *stall) {
    wind_up(&CONTAINER_OF(stall, watch, stall)->source);
}

static void ring(timer *alarm);

static void set_alarm(watch *self) {
    int64_t delay = self->deadline_ms - clock_monotonic_ms();
    if (self->options.allows_bookmarks && delay > LAST_BOOKMARK_LEAD_MS) {
        delay -= LAST_BOOKMARK_LEAD_MS;
        if (delay > self->api->bookmark_interval_ms)
            delay = self->api->bookmark_interval_ms;
        self->is_last_alarm = false;
    } else {
        self->is_last_alarm = true;
    }
    timer_set(&self->alarm, delay, ring);
}

static void ring(timer *alarm) {
    watch *self = CONTAINER_OF(alarm, watch, alarm);
    if (self->is_last_alarm) {
        wind_up(&self->source);
        return;
    }
    self->is_bookmark_due = true;
    set_alarm(self);
    wake(self);
}

/* A watch from the future has made no progress to tell of. */
static void write_bookmark(buffer *out, watch *self) {
    int64_t progress = watcher_progress(self->watcher);
    if (progress <= cache_revision(self->api->registry->options.cache))
        watch_frame_bookmark(out, &self->framer, progress, false);
    self->is_bookmark_due = false;
}

/* True once all have been written. */
static bool write_initial_events(buffer *out, watch *self, size_t enough) {
    int64_t patience = SCAN_PATIENCE;
    self->has_begun_initial = true;
    while (out->length < enough) {
        const record *stored = scan_next_within(&self->initial_items, &patience);
        if (!stored && scan_remaining(&self->initial_items) > 0)
            break;
        if (!stored) {
            if (self->options.allows_bookmarks)
                watch_frame_bookmark(out, &self->framer, snapshot_revision(self->initial), true);
            drop_initial(self);
            return true;
        }
        watch_frame_initial(out, &self->framer, stored);
    }
    timer_set(&self->stall, SNAPSHOT_STALL_PATIENCE_MS, give_up);
    return false;
}

/* If a fault strikes, the event stays with the watcher, whose progress and lag then tell of it. */
static bool is_withheld(watch *self, const watch_event *event) {
    if (!self->fault.injector)
        return false;
    watch_fault_roll(&self->fault, event, cache_revision(self->api->registry->options.cache));
    if (!watch_fault_is_on(&self->fault))
        return false;
    watcher_put_back(self->watcher);
    return true;
}

static body_state suffer_fault(buffer *out, watch *self) {
    /* As at a timeout, some of the initial events must not pass for all of them. */
    if (self->fault.ending == FAULT_CLOSE && self->initial && self->has_begun_initial)
        return BODY_FAILED;
    if (self->fault.ending == FAULT_EXPIRE) {
        self->failure = error_with_code(HTTP_GONE, LW_ERROR_EXPIRED,
                                        "too old resource version: injected by a fault");
        watch_frame_error(out, &self->framer, self->failure);
    }
    return self->fault.ending || self->is_ending ? BODY_DONE : BODY_WAIT;
}

/* A watch ends where its CRD changed, and the client resumes under the new schema. */
static body_state write_events(buffer *out, watch *self, size_t enough) {
    const resource *source = self->framer.resource;
    watch_event event;
    watch_step step = WATCH_EVENT;
    while (out->length < enough && (step = watcher_next(self->watcher, &event)) == WATCH_EVENT) {
        if (is_withheld(self, &event))
            return suffer_fault(out, self);
        if (resource_predates(source, record_revision(event.record)))
            return BODY_DONE;
        watch_frame_event(out, &self->framer, &event);
        roster_note_event(&self->entry, self->api->registry->options.tracer, &event);
    }

    if (step == WATCH_EXPIRED) {
        self->failure = status_expired(watcher_progress(self->watcher));
        watch_frame_error(out, &self->framer, self->failure);
    }
    if (step == WATCH_EXPIRED || step == WATCH_ENDED ||
        (step == WATCH_WAIT && source->superseded_at))
        return BODY_DONE;

    if (self->is_bookmark_due || (self->is_stopping && self->options.allows_bookmarks))
        write_bookmark(out, self);
    return self->is_ending ? BODY_DONE : step == WATCH_WAIT ? BODY_WAIT : BODY_MORE;
}

static body_state fill(body_source *source, buffer *out, size_t enough) {
    watch *self = CONTAINER_OF(source, watch, source);
    if (self->failure) {
        watch_frame_error(out, &self->framer, self->failure);
        return BODY_DONE;
    }
    if (!self->watcher) /* cut short among the initial events, which must not pass for complete */
        return BODY_FAILED;
    if (watch_fault_is_on(&self->fault))
        return suffer_fault(out, self);
    if (self->initial && resource_predates(self->framer.resource, snapshot_revision(self->initial)))
        return BODY_DONE; /* it changed before the first event */
    if (self->initial && !write_initial_events(out, self, enough))
        return BODY_MORE;
    return write_events(out, self, enough);
}

/* A last bookmark lets the client resume where it is, however long its resource has been quiet. */
static void stop(body_source *source) {
    CONTAINER_OF(source, watch, source)->is_stopping = true;
    wind_up(source);
}

static void close_watch(body_source *source) {
    watch *self = CONTAINER_OF(source, watch, source);
    release(self);
    lw_error_free(self->failure);
    resource_unref(self->framer.resource);
}

static int64_t choose_lifetime_ms(int64_t timeout_seconds) {
    if (timeout_seconds == 0)
        return USUAL_LIFETIME_MS + clock_monotonic_us() * 7919 % USUAL_LIFETIME_MS;
    if (timeout_seconds < 0)
        return 0;
    return MILLISECONDS_PER_SECOND * (timeout_seconds < LONGEST_LIFETIME_SECONDS
                                          ? timeout_seconds
                                          : LONGEST_LIFETIME_SECONDS);
}

/* Suspends. */
static lw_error *open_cursor(watch *self, const request *request, int64_t version) {
    registry *registry = self->api->registry;
    collection *source = self->framer.resource->collection;
    if (self->options.sends_initial_events || version <= VERSION_ANY) {
        lw_error *err = version_await(registry, version);
        if (err)
            return err;
    }
    if (self->options.sends_initial_events) {
        self->initial = fault_snapshot(request, version);
        self->initial_items = scan_begin(self->initial, &self->options.filter, NULL);
        version = snapshot_revision(self->initial);
        timer_set(&self->stall, SNAPSHOT_STALL_PATIENCE_MS, give_up);
    } else if (version <= VERSION_ANY) {
        version = cache_revision(registry->options.cache);
    }
    self->watcher = watcher_open(source, &self->options.filter, version, wake, self);
    return NULL;
}

/* Behind a load balancer, only a new connection can lead to another replica. */
static lw_error *turn_away(request *request) {
    exchange_make_last(request->exchange);
    return status_retry_after(
        error_with_code(HTTP_UNAVAILABLE, "ServiceUnavailable", "this server is cut off from etcd"),
        1);
}

lw_error *serve_watch(request *request) {
    if (request->representation.encoding == ENCODING_YAML)
        return error_with_code(HTTP_NOT_ACCEPTABLE, "NotAcceptable", "a watch is JSON or protobuf");
    watch *self = ARENA_NEW(request->arena, watch);
    int64_t version = VERSION_UNSET;
    lw_error *err = list_options_read(&self->options, request);
    if (!err)
        err = version_parse(&version, self->options.version);
    if (!err && cache_is_cut_off(request->api->registry->options.cache))
        err = turn_away(request);
    if (err)
        return err;

    self->source = (body_source){fill, stop, close_watch};
    self->exchange = request->exchange;
    self->api = request->api;
    self->framer = (watch_framer){resource_ref(request->resource), request->representation};
    self->deadline_ms = clock_monotonic_ms() + choose_lifetime_ms(self->options.timeout_seconds);
    self->failure = open_cursor(self, request, version);
    if (lw_error_code(self->failure) == HTTP_UNAVAILABLE) { /* its Retry-After needs a header */
        resource_unref(self->framer.resource);
        return self->failure;
    }
    self->entry = (roster_entry){request_interest(request), self->watcher, self->initial};
    self->fault = (watch_fault){self->api->injector, &self->entry, self->exchange};
    roster_enter(self->api->roster, &self->entry);
    if (self->watcher)
        watch_fault_open(&self->fault);
    set_alarm(self);

    request->status = HTTP_OK;
    exchange_stream(self->exchange, HTTP_OK, watch_frame_media_type(&self->framer), &self->source);
    return NULL;
}

static void announce_fault(roster_entry *entry, void *id) {
    watch_fault_meet(&CONTAINER_OF(entry, watch, entry)->fault, *(int64_t *)id);
}

static void lift_fault(roster_entry *entry, void *id) {
    watch_fault_lift(&CONTAINER_OF(entry, watch, entry)->fault, *(int64_t *)id);
}

void watches_announce_fault(roster *watches, int64_t id) {
    roster_visit(watches, announce_fault, &id);
}

void watches_lift_fault(roster *watches, int64_t id) {
    roster_visit(watches, lift_fault, &id);
}
