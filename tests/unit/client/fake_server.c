#include "fake_server.h"

#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 8192,
    POLL_US = 100,
    MOST_POLLS = 300 * 1000,
};

typedef struct event {
    lw_event_type type;
    lw_object *object;
    size_t replaced_at; /* 0 while it is the latest of its name */
} event;

struct fake_server {
    resource_info resource;
    pthread_mutex_t mutex;
    condition changed;
    event events[MOST_EVENTS]; /* by version; the empty server is at 1 */
    size_t version;
    size_t compacted;
    size_t cuts;
    bool is_held;
};

typedef struct fake_source {
    source base;
    fake_server *server;
    size_t cuts;
    size_t version;  /* that the stream has reached, or is listing */
    size_t unlisted; /* events still to consider, newest first; 0 after the list's end */
} fake_source;

/* An allocation is only ever made to fail once. */
#define INSIST(call)                                                                               \
    do {                                                                                           \
        lw_error *failure = call;                                                                  \
        if (failure) {                                                                             \
            assert_error(failure, LW_ERROR_OUT_OF_MEMORY, "");                                     \
            assert_ok(call);                                                                       \
        }                                                                                          \
    } while (0)

typedef struct decimal {
    char text[24];
} decimal;

static decimal decimal_of(size_t number) {
    decimal made;
    snprintf(made.text, sizeof made.text, "%zu", number);
    return made;
}

fake_server *fake_server_new(const char *plural, const char *kind) {
    fake_server *self = calloc(1, sizeof *self);
    assert_non_null(self);
    self->resource = (resource_info){.group = "example.com",
                                     .plural = plural,
                                     .name = plural,
                                     .kind = kind,
                                     .is_namespaced = true};
    self->version = 1;
    pthread_mutex_init(&self->mutex, NULL);
    condition_init(&self->changed);
    return self;
}

void fake_server_free(fake_server *self) {
    for (size_t version = 0; version <= self->version; version++)
        lw_object_unref(self->events[version].object);
    pthread_mutex_destroy(&self->mutex);
    free(self);
}

const resource_info *fake_server_resource(const fake_server *self) {
    return &self->resource;
}

static event *find(fake_server *self, const char *name) {
    for (event *each = &self->events[self->version]; each->object; each--) {
        if (!each->replaced_at && text_equal(lw_object_name(each->object), name))
            return each->type == LW_EVENT_DELETED ? NULL : each;
    }
    return NULL;
}

/* A NULL `patch` deletes. */
static const lw_object *write_object(fake_server *self, const char *name, const char *patch) {
    pthread_mutex_lock(&self->mutex);
    event *old = find(self, name);
    event made = {.type = !patch ? LW_EVENT_DELETED : old ? LW_EVENT_MODIFIED : LW_EVENT_ADDED};
    if (old || patch) {
        decimal version = decimal_of(++self->version);
        assert_in_range(self->version, 0, MOST_EVENTS - 1);
        lw_object *patched = NULL;
        INSIST(lw_object_merge(&patched, old ? old->object : NULL, patch ? patch : "{}"));
        INSIST(
            lw_object_merge(&made.object, patched,
                            "{metadata: {namespace: 'ns', name: %s, resourceVersion: %s, uid: %s}}",
                            name, version.text, old ? NULL : version.text));
        lw_object_unref(patched);
        if (old)
            old->replaced_at = self->version;
        self->events[self->version] = made;
        condition_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->mutex);
    return made.object;
}

const lw_object *fake_server_put(fake_server *self, const char *name, const char *patch) {
    return write_object(self, name, patch);
}

const lw_object *fake_server_delete(fake_server *self, const char *name) {
    return write_object(self, name, NULL);
}

const lw_object *fake_server_get(fake_server *self, const char *name) {
    pthread_mutex_lock(&self->mutex);
    const event *found = find(self, name);
    pthread_mutex_unlock(&self->mutex);
    return found ? found->object : NULL;
}

void fake_server_hold(fake_server *self, bool is_held) {
    pthread_mutex_lock(&self->mutex);
    self->is_held = is_held;
    condition_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
}

void fake_server_cut(fake_server *self, bool compacts) {
    pthread_mutex_lock(&self->mutex);
    self->cuts++;
    if (compacts)
        self->compacted = self->version;
    condition_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
}

static lw_error *open_stream(source *base, lw_context *ctx, const lw_list_options *options) {
    (void)ctx;
    fake_source *self = CONTAINER_OF(base, fake_source, base);
    pthread_mutex_lock(&self->server->mutex);
    self->cuts = self->server->cuts;
    self->version = options->resource_version ? strtoul(options->resource_version, NULL, 10)
                                              : self->server->version;
    self->unlisted = options->resource_version ? 0 : self->version;
    bool has_expired = self->version < self->server->compacted;
    pthread_mutex_unlock(&self->server->mutex);
    return has_expired ? error_with_code(410, LW_ERROR_EXPIRED, "too old") : NULL;
}

static lw_error *bookmark(lw_object **out, size_t version) {
    return lw_object_build(out, "{metadata: {resourceVersion: %s, annotations: {%s: 'true'}}}",
                           decimal_of(version).text, INITIAL_EVENTS_END);
}

static lw_error *next_listed(lw_object **out, lw_event_type *type, fake_source *self) {
    for (const event *each; (each = &self->server->events[self->unlisted--])->object;) {
        if (each->type != LW_EVENT_DELETED &&
            (!each->replaced_at || each->replaced_at > self->version)) {
            *type = LW_EVENT_ADDED;
            *out = lw_object_ref(each->object);
            return NULL;
        }
    }
    *type = LW_EVENT_BOOKMARK;
    return bookmark(out, self->version);
}

static void next_change(lw_object **out, lw_event_type *type, fake_source *self) {
    const event *change = &self->server->events[++self->version];
    *type = change->type;
    *out = lw_object_ref(change->object);
}

static lw_error *next(lw_object **out, lw_event_type *type, lw_context *ctx, source *base) {
    fake_source *self = CONTAINER_OF(base, fake_source, base);
    fake_server *server = self->server;
    lw_error *err = NULL;
    *out = NULL;
    pthread_mutex_lock(&server->mutex);
    while (!*out && !err && !(err = lw_context_error(ctx))) {
        if (self->cuts != server->cuts) {
            err = lw_error_new(LW_ERROR_CONNECTION, "cut");
        } else if (server->is_held || (!self->unlisted && self->version == server->version)) {
            condition_wait(&server->changed, &server->mutex, ctx, LW_FOREVER);
        } else if (self->unlisted) {
            err = next_listed(out, type, self);
        } else {
            next_change(out, type, self);
        }
    }
    pthread_mutex_unlock(&server->mutex);
    return err;
}

static lw_error *poll_watch(lw_object **out, lw_event_type *type, source *base) {
    fake_source *self = CONTAINER_OF(base, fake_source, base);
    fake_server *server = self->server;
    *out = NULL;
    pthread_mutex_lock(&server->mutex);
    if (self->cuts == server->cuts && !server->is_held && self->version < server->version)
        next_change(out, type, self);
    pthread_mutex_unlock(&server->mutex);
    return NULL;
}

static void close_stream(source *base) {
    (void)base;
}

static lw_error *read_version(lw_object **out, lw_context *ctx, source *base,
                              const lw_list_options *options) {
    lw_error *err = open_stream(base, ctx, options);
    return err ? err : bookmark(out, CONTAINER_OF(base, fake_source, base)->version);
}

static void free_source(source *base) {
    free(CONTAINER_OF(base, fake_source, base));
}

lw_error *fake_server_inform(lw_informer **out, fake_server *self,
                             const lw_informer_options *options) {
    static const source_methods methods = {open_stream,  open_stream,  next,       poll_watch,
                                           close_stream, read_version, free_source};
    fake_source *made = calloc(1, sizeof *made);
    if (!made)
        abort();
    *made = (fake_source){.base = {&methods, &self->resource, NULL}, .server = self};
    return informer_new(out, &made->base, options);
}

void pause_for_others(long tries, int64_t step_ms, const char *what, const char *file, int line) {
    if (tries == MOST_POLLS) {
        fprintf(stderr, "%s:%d: waited in vain for %s\n", file, line, what);
        abort();
    }
    usleep(POLL_US);
    if (step_ms > 0)
        virtual_clock_advance(step_ms);
}
