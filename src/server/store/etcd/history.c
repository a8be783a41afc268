/* History is read with a short-lived watch. etcd answers one within 100 ms, with up to 1000
 * revisions, which is more than a batch. So what came is kept for a moment as an excerpt, from
 * which the next batch is served, and the watchers of other resources. It all runs on the link's
 * loop. */
#include "alloc.h"
#include "store/etcd/follower.h"

enum {
    BATCH_BYTES = 1 << 20,
    EXCERPT_REVISIONS = 1000,
    EXCERPT_BYTES = 4 << 20,
    MOST_EXCERPTS = 4,
    EXCERPT_LIFETIME_MS = 5000,
    PATIENCE_MS = 10 * 1000,
    MOST_ATTEMPTS = 3,
};

/* All of the store's events above `after`, up to and including `revision`. */
typedef struct excerpt {
    list link; /* newest last */
    int64_t after;
    int64_t revision;
    buffer events; /* an array of store_event */
    arena arena;
} excerpt;

typedef struct inquiry {
    etcd_store *store;
    store_events *out;
    arena *arena;
    const char *prefix;
    int64_t after;
    lw_error *err;
    latch answered;
} inquiry;

static void free_excerpt(excerpt *self) {
    list_remove(&self->link);
    buffer_free(&self->events);
    arena_free(&self->arena);
    alloc_free(self);
}

void etcd_forget_excerpts(etcd_store *self) {
    timer_cancel(&self->excerpt_expiry);
    LIST_EACH(link, &self->excerpts)
        free_excerpt(CONTAINER_OF(link, excerpt, link));
}

static void expire_excerpts(timer *expiry) {
    etcd_forget_excerpts(CONTAINER_OF(expiry, etcd_store, excerpt_expiry));
}

static void keep_excerpt(etcd_store *self, excerpt *fresh) {
    size_t count = 0;
    LIST_EACH(link, &self->excerpts)
        count++;
    if (count == MOST_EXCERPTS)
        free_excerpt(CONTAINER_OF(self->excerpts.next, excerpt, link));
    list_append(&self->excerpts, &fresh->link);
    timer_set(&self->excerpt_expiry, EXCERPT_LIFETIME_MS, expire_excerpts);
}

static excerpt *find_excerpt(etcd_store *self, int64_t after) {
    LIST_EACH(link, &self->excerpts) {
        excerpt *each = CONTAINER_OF(link, excerpt, link);
        if (each->after <= after && after < each->revision)
            return each;
    }
    return NULL;
}

static bytes copy_value(arena *arena, bytes value) {
    return (bytes){value.data ? arena_copy(arena, value.data, value.length) : NULL, value.length};
}

static store_event copy_event(arena *arena, const store_event *event) {
    store_event copy = *event;
    copy.entry.key = arena_string(arena, event->entry.key);
    copy.entry.value = copy_value(arena, event->entry.value);
    copy.previous = copy_value(arena, event->previous);
    return copy;
}

static lw_error *extend(excerpt *self, follower *source) {
    arena scratch = {0};
    store_events batch;
    lw_error *err = follower_next(&batch, source, &scratch, PATIENCE_MS);
    for (size_t i = 0; !err && i < batch.count; i++) {
        const store_event copy = copy_event(&self->arena, &batch.events[i]);
        buffer_append(&self->events, &copy, sizeof copy);
    }
    self->revision = batch.revision;
    arena_free(&scratch);
    if (!lw_error_is(err, LW_ERROR_DEADLINE_EXCEEDED))
        return err;
    lw_error_free(err);
    return etcd_unavailable_error("it does not send its history");
}

static lw_error *fetch_excerpt(excerpt **out, etcd_store *store, int64_t after, int64_t goal) {
    excerpt *self = ALLOC(excerpt);
    *self = (excerpt){.after = after, .revision = after};
    follower source = {store, after, .wants_previous = true};
    lw_error *err = NULL;
    follower_open(&source);
    while (!err && self->revision < goal && self->revision - after < EXCERPT_REVISIONS - 1 &&
           self->arena.size < EXCERPT_BYTES)
        err = extend(self, &source);
    follower_close(&source);

    if (err)
        free_excerpt(self);
    else
        keep_excerpt(store, self);
    *out = err ? NULL : self;
    return err;
}

static void select_events(const inquiry *self, const excerpt *source) {
    const store_event *events = (const void *)source->events.data;
    size_t count = source->events.length / sizeof *events;
    store_events *out = self->out;
    out->events = arena_zeroed(self->arena, count, sizeof *events);
    out->revision = source->revision;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        const store_entry *entry = &events[i].entry;
        if (entry->revision <= self->after || !text_starts_with(entry->key, self->prefix))
            continue;
        if (size >= BATCH_BYTES && entry->revision > out->events[out->count - 1].entry.revision) {
            out->revision = entry->revision - 1;
            return;
        }
        out->events[out->count++] = copy_event(self->arena, &events[i]);
        size += entry->value.length + events[i].previous.length;
    }
}

static lw_error *try_to_answer(const inquiry *self) {
    int64_t current = 0;
    lw_error *err = etcd_probe(&current, self->store, self->after, false);
    self->out->revision = current;
    if (err || current == self->after)
        return err;

    excerpt *source = find_excerpt(self->store, self->after);
    if (!source)
        err = fetch_excerpt(&source, self->store, self->after, current);
    if (source)
        select_events(self, source);
    self->out->has_more = self->out->revision < current;
    return err;
}

static void answer(void *argument) {
    inquiry *self = argument;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        lw_error_free(self->err);
        self->err = try_to_answer(self);
        if (!lw_error_is(self->err, ETCD_ERROR_UNAVAILABLE))
            break;
    }
    latch_open(&self->answered);
}

lw_error *etcd_history(store_events *out, store *base, arena *arena, const char *prefix,
                       int64_t after) {
    inquiry asked = {etcd_of(base), out, arena, prefix, after > 0 ? after : 1};
    task_spawn(asked.store->link.loop, answer, &asked);
    latch_wait(&asked.answered);
    return asked.err;
}
