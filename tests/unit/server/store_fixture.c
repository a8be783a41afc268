#include "store_fixture.h"

#include "alloc.h"
#include "loop/task.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PAUSE_MS = 2,
    MOST_PAUSES = 15000,
    MOST_OPEN_FOLDERS = 8,
};

static int begin(void **state, bool is_on_disk) {
    store_fixture *self = ALLOC(store_fixture);
    const char *temporary = getenv("TMPDIR");
    self->root = arena_printf(&self->arena, "%s/store-test-XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(self->root));
    if (is_on_disk)
        self->options.folder = arena_printf(&self->arena, "%s/store", self->root);
    fixture_reopen(self);
    *state = self;
    return 0;
}

int store_fixture_on_disk(void **state) {
    return begin(state, true);
}

int store_fixture_in_memory(void **state) {
    return begin(state, false);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

int store_fixture_end(void **state) {
    store_fixture *self = *state;
    store_close(self->store);
    int result = nftw(self->root, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    arena_free(&self->arena);
    alloc_free(self);
    return result;
}

void fixture_reopen(store_fixture *self) {
    store_close(self->store);
    assert_ok(embedded_open(&self->store, &self->options));
}

int64_t fixture_write(store_fixture *self, const char *key, const char *value, int64_t expected) {
    const store_change change = {key, bytes_of(value), .expected_revision = expected};
    int64_t revision = 0;
    assert_ok(store_write(&revision, self->store, &change));
    return revision;
}

const char *fixture_filler(store_fixture *self, char letter, size_t size) {
    return memset(arena_zeroed(&self->arena, size + 1, 1), letter, size);
}

static const char *keep(arena *arena, buffer *text) {
    const char *kept = arena_string(arena, buffer_text(text));
    buffer_free(text);
    return kept;
}

const char *fixture_contents(store_fixture *self, const char *prefix, int64_t revision) {
    buffer text = {0};
    store_range range = {.prefix = prefix, .revision = revision};
    for (store_page page = {.has_more = true}; page.has_more;) {
        assert_ok(store_read(&page, self->store, &self->arena, &range));
        range.revision = page.revision;
        for (size_t i = 0; i < page.count; i++) {
            const store_entry *entry = &page.entries[i];
            buffer_printf(&text, "%s=%.*s ", entry->key, (int)entry->value.length,
                          entry->value.data);
            range.after = entry->key;
        }
    }
    return keep(&self->arena, &text);
}

const char *fixture_history(store_fixture *self, const char *prefix, int64_t after) {
    buffer text = {0};
    for (store_events batch = {.revision = after, .has_more = true}; batch.has_more;) {
        assert_ok(store_history(&batch, self->store, &self->arena, prefix, batch.revision));
        describe_events(&text, &batch);
    }
    return keep(&self->arena, &text);
}

embedded_status fixture_status(store_fixture *self) {
    embedded_status status = {0};
    assert_ok(embedded_get_status(&status, self->store));
    return status;
}

void fixture_pause(int tries, const char *condition) {
    if (tries == MOST_PAUSES)
        fail_msg("it never came true that %s", condition);
    latch never = {0};
    latch_wait_for(&never, PAUSE_MS);
}

static void describe_value(buffer *out, bytes value) {
    if (value.data)
        buffer_append(out, value.data, value.length);
    else
        buffer_append_char(out, '-');
}

void describe_events(buffer *out, const store_events *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        const store_event *event = &batch->events[i];
        buffer_printf(out, "%" PRId64 ":%s=", event->entry.revision, event->entry.key);
        describe_value(out, event->entry.value);
        buffer_append_char(out, '<');
        describe_value(out, event->previous);
        buffer_printf(out, "@%" PRId64 " ", event->previous_revision);
    }
}

static void record_events(void *context, const store_events *batch) {
    store_recorder *self = context;
    pthread_mutex_lock(&self->lock);
    if (self->is_lost)
        buffer_append_text(&self->events, "(after the loss) ");
    describe_events(&self->events, batch);
    self->revision = batch->revision;
    pthread_mutex_unlock(&self->lock);
}

static void record_loss(void *context) {
    store_recorder *self = context;
    pthread_mutex_lock(&self->lock);
    self->is_lost = true;
    pthread_mutex_unlock(&self->lock);
}

lw_error *store_recorder_start(store_recorder *self, store *store, int64_t after) {
    *self = (store_recorder){.after = after, .lock = PTHREAD_MUTEX_INITIALIZER, .revision = after};
    const store_listener listener = {record_events, record_loss, self};
    return store_watch_start(&self->watch, store, after, listener);
}

int64_t store_recorder_revision(store_recorder *self) {
    pthread_mutex_lock(&self->lock);
    int64_t revision = self->revision;
    pthread_mutex_unlock(&self->lock);
    return revision;
}

bool store_recorder_is_lost(store_recorder *self) {
    pthread_mutex_lock(&self->lock);
    bool is_lost = self->is_lost;
    pthread_mutex_unlock(&self->lock);
    return is_lost;
}

const char *store_recorder_stop(store_recorder *self, arena *arena) {
    store_watch_stop(self->watch);
    return keep(arena, &self->events);
}
