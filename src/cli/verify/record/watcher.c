/* A watcher begins after a list, with initial events, or at a recent version, where the server's
 * replay must meet its live events. It breaks off and resumes on any server, again and again.
 *
 * The first two are steady: one watches everything and one the label, and each lets its requests
 * run to their end, where the bookmarks are, and starts afresh only after a 410. */
#include "internal.h"

#include "alloc.h"
#include "errors.h"

#include <listwatch/metadata.h>
#include <listwatch/watch.h>

enum {
    STEADY_WATCHER_COUNT = 2,
    MOST_REQUESTS = 6,
    MOST_EVENTS_A_REQUEST = 24,
    WATCH_SECONDS = 3, /* a server sends a bookmark two seconds before the end */
    POLL_MS = 100,
};

typedef struct follower {
    actor *actor;
    scope scope;
    bool is_steady;
    int server;
    int64_t position; /* 0 until the initial events are over */
    observed_list initial;
    size_t record_number; /* in `watches`, from 1; 0 until it has an entry */
} follower;

static void note(follower *self, entry_type type, object_state state) {
    recording *recording = self->actor->recording;
    watch_entry entry = {type, self->server, actor_now(self->actor), state};
    pthread_mutex_lock(&recording->lock);
    if (!self->record_number) {
        ARRAY_ADD(recording->observed->watches, (observed_watch){.scope = self->scope});
        self->record_number = recording->observed->watches.count;
    }
    ARRAY_ADD(recording->observed->watches.items[self->record_number - 1].entries, entry);
    pthread_mutex_unlock(&recording->lock);
    self->position = state.version;
}

static void end_initial_events(follower *self, int64_t version) {
    recording *recording = self->actor->recording;
    self->initial.version = version;
    self->initial.call.ended = actor_now(self->actor);
    pthread_mutex_lock(&recording->lock);
    ARRAY_ADD(recording->observed->lists, self->initial);
    pthread_mutex_unlock(&recording->lock);
    self->initial = (observed_list){0};
    note(self, ENTRY_OPENED, (object_state){.version = version});
}

/* A server may send changes between the state and the bookmark that ends it. */
static void take_initial_event(follower *self, lw_event_type type, object_state state) {
    for (size_t i = 0; type != LW_EVENT_ADDED && i < self->initial.items.count; i++) {
        object_state *items = self->initial.items.items;
        if (items[i].key == state.key)
            items[i] = items[--self->initial.items.count];
    }
    if (type != LW_EVENT_DELETED)
        ARRAY_ADD(self->initial.items, state);
}

static lw_error *take_event(follower *self, lw_event_type type, const lw_object *object) {
    static const entry_type types[] = {
        [LW_EVENT_ADDED] = ENTRY_ADDED,
        [LW_EVENT_MODIFIED] = ENTRY_MODIFIED,
        [LW_EVENT_DELETED] = ENTRY_DELETED,
        [LW_EVENT_BOOKMARK] = ENTRY_BOOKMARK,
    };
    object_state state;
    lw_error *err = configmap_read(&state, object);
    if (err || (type != LW_EVENT_BOOKMARK && state.key == ANY_KEY))
        return err;
    if (self->position)
        note(self, types[type], state);
    else if (type != LW_EVENT_BOOKMARK)
        take_initial_event(self, type, state);
    else if (lw_object_annotation(object, "k8s.io/initial-events-end"))
        end_initial_events(self, state.version);
    return NULL;
}

/* A watch of one name may never hear of the last write. */
static bool is_finished(const follower *self) {
    int64_t final_version = self->actor->recording->final_version;
    return final_version && (self->position >= final_version || self->scope.key != ANY_KEY);
}

static bool should_stop(const follower *self) {
    return is_finished(self) || lw_context_is_done(self->actor->recording->watching);
}

static lw_error *open_watch(lw_watch **out, follower *self) {
    short_text fields = configmap_field_selector(self->scope);
    short_text version = configmap_version_text(self->position);
    const lw_list_options options = {
        .size = sizeof options,
        .namespace_name = self->actor->recording->plan->namespace_name,
        .label_selector = self->scope.is_by_label ? SELECTED_LABEL : NULL,
        .field_selector = fields.text,
        .resource_version = self->position ? version.text : NULL,
        .send_initial_events = !self->position,
        .bookmarks = true,
        .timeout_seconds = WATCH_SECONDS,
    };
    self->server = actor_random_server(self->actor);
    self->initial.call = (call){self->server, actor_now(self->actor), 0};
    lw_context *ctx = actor_request_context(self->actor);
    lw_error *err =
        lw_watch_open(out, ctx, actor_client(self->actor, self->server), CONFIGMAPS, &options);
    lw_context_free(ctx);
    if (!err && self->position)
        note(self, ENTRY_OPENED, (object_state){.version = self->position});
    return err;
}

static lw_error *follow_request(follower *self) {
    lw_watch *watch = NULL;
    lw_error *err = open_watch(&watch, self);
    int events_left = 1 + actor_random_below(self->actor, MOST_EVENTS_A_REQUEST);
    bool has_ended = false;
    while (!err && !has_ended && events_left > 0 && !should_stop(self)) {
        lw_context *ctx = NULL;
        lw_object *object = NULL;
        lw_event_type type;
        lw_error_free(lw_context_with_timeout(&ctx, NULL, POLL_MS));
        err = lw_watch_next(&object, &type, ctx, watch);
        has_ended = !err && !object;
        if (object) {
            events_left -= self->position && !self->is_steady;
            err = take_event(self, type, object);
        } else if (lw_context_is_done(ctx)) {
            err = lw_error_ignore(err, LW_ERROR_DEADLINE_EXCEEDED);
        }
        lw_object_unref(object);
        lw_context_free(ctx);
    }
    lw_watch_free(watch);
    if (has_ended) /* a server that ends each watch at once gets no storm of them */
        lw_context_sleep(self->actor->recording->watching, PAUSE_AFTER_FAILURE_MS);
    return err;
}

static lw_error *choose_start(follower *self) {
    int choice = actor_random_below(self->actor, 4);
    if (choice == 0)
        return NULL; /* initial events */
    if (choice == 1) {
        self->position = actor_recent_version(self->actor);
        return NULL;
    }
    const observed_list wanted = {
        .call.server = actor_random_server(self->actor),
        .scope = self->scope,
        .freshness = choice == 2 ? FRESH_ANY : FRESH_CONSISTENT,
    };
    return actor_list_once(&self->position, self->actor, wanted, 0);
}

/* One chain of requests. True if it got as far as the last write. */
static bool follow_chain(actor *actor) {
    follower self = {.actor = actor, .is_steady = actor->index < STEADY_WATCHER_COUNT};
    self.scope = self.is_steady ? (scope){ANY_KEY, actor->index == 1} : actor_random_scope(actor);
    self.initial.scope = self.scope;
    lw_error *err = choose_start(&self);
    bool goes_on = !err;
    actor_shrug(actor, err);

    int requests_left = 1 + actor_random_below(actor, MOST_REQUESTS);
    while (goes_on && !should_stop(&self)) {
        err = follow_request(&self);
        requests_left -= !self.is_steady;
        goes_on = requests_left > 0 && self.position && lw_error_code(err) != HTTP_GONE;
        actor_shrug(actor, err);
    }
    alloc_free(self.initial.items.items);
    return is_finished(&self);
}

void actor_watch(void *argument) {
    actor *self = argument;
    while (!lw_context_is_done(self->recording->watching)) {
        if (follow_chain(self)) {
            self->recording->unfinished_watchers--;
            return;
        }
    }
}
