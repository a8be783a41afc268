/* The writer: whatever is asked for during one commit goes into the next. Under load it also waits
 * a moment for more: see gather_next_group().
 *
 * A group is synced, then made readable, then published, and only then acknowledged. If the commit
 * fails, nothing in memory has changed. */
#include "alloc.h"
#include "clock.h"
#include "errors.h"
#include "log.h"
#include "store/embedded/internal.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    GROUP_COUNT = 256,
    GROUP_BYTES = 4 << 20,
    MOST_EXPIRIES_IN_GROUP = GROUP_COUNT / 2,
    UPKEEP_REST_US = 1000 * 1000,

    FEWEST_WORTH_GATHERING = 4,
    MOST_WORTH_GATHERING = 16, /* by then a commit's fixed cost is about half of the whole */
    LONGEST_GATHERING_US = 1000,
};

typedef struct write_request {
    stored_record record; /* the writer adds the revision and the times */
    int64_t expected_revision;
    int64_t lifetime_seconds;
    const store_guard *guards;
    size_t guard_count;
} write_request;

/* The changes of one commit, each to another key. */
typedef struct group {
    size_t count;
    size_t size;
    int64_t unix_us;
    int64_t commit_us; /* how long it took */
    hash_map keys;
    list errands;
    stored_record records[GROUP_COUNT];
    store_event events[GROUP_COUNT];
} group;

lw_error *embedded_write(int64_t *out, store *base, const store_change *change) {
    write_request request = {
        .record.entry.key = change->key,
        .record.entry.value = change->value.data ? change->value : (bytes){0},
        .record.entry.is_vouched_for = change->is_vouched_for && change->value.data,
        .record.entry.origin.user = change->user ? change->user : "",
        .record.entry.origin.manager = change->manager ? change->manager : "",
        .expected_revision = change->expected_revision,
        .lifetime_seconds = change->value.data ? change->lifetime_seconds : 0,
        .guards = change->guards,
        .guard_count = change->guard_count,
    };
    if (request.record.entry.value.length > RECORD_MOST_VALUE_BYTES ||
        record_header_size(&request.record) > RECORD_MOST_HEADER_BYTES)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the key or its value is too large to store");

    lw_error *err = worker_call(&embedded_of(base)->writer, NULL, &request);
    if (!err && out)
        *out = request.record.entry.revision;
    return err;
}

static void add_record(embedded *self, group *group, stored_record *record, int64_t replaces) {
    record->entry.revision = self->revision + (int64_t)group->count + 1;
    record->entry.origin.unix_us = group->unix_us;
    group->records[group->count] = *record;
    group->events[group->count] = (store_event){record->entry, .previous_revision = replaces};
    group->count++;
    group->size += record_size(record);
    hash_map_put(&group->keys, record->entry.key, group);
}

static void add_expiries(embedded *self, group *group) {
    if (group->unix_us < self->upkeep_resumes_us)
        return;
    key_node *due[MOST_EXPIRIES_IN_GROUP];
    size_t count = expiry_heap_find_due(due, COUNT_OF(due), &self->index.expiries, group->unix_us);
    for (size_t i = 0; i < count; i++) {
        stored_record tombstone = {.entry = {due[i]->key, .origin = {.user = "", .manager = ""}}};
        add_record(self, group, &tombstone, due[i]->newest->revision);
    }
}

static lw_error *compare_guards(embedded *self, const write_request *request) {
    for (size_t i = 0; i < request->guard_count; i++) {
        const store_guard *guard = &request->guards[i];
        const key_node *node = key_tree_find(&self->index.keys, guard->key);
        const key_version *current = key_value_at(node, self->revision);
        if ((current ? current->revision : 0) != guard->revision)
            return lw_error_new(LW_ERROR_CONFLICT, "%s has changed", guard->key);
    }
    return NULL;
}

static bool depends_on(const write_request *request, const group *group) {
    for (size_t i = 0; i < request->guard_count; i++) {
        if (hash_map_get(&group->keys, request->guards[i].key))
            return true;
    }
    return hash_map_get(&group->keys, request->record.entry.key) != NULL;
}

static lw_error *compare(embedded *self, const write_request *request) {
    const store_entry *entry = &request->record.entry;
    const key_node *node = key_tree_find(&self->index.keys, entry->key);
    const key_version *current = key_value_at(node, self->revision);
    if (!current && (request->expected_revision != 0 || !entry->value.data))
        return lw_error_new(LW_ERROR_CONFLICT, "%s does not exist", entry->key);
    if (current && current->revision != request->expected_revision)
        return lw_error_new(LW_ERROR_CONFLICT, "%s is at revision %" PRId64 ", not %" PRId64,
                            entry->key, current->revision, request->expected_revision);
    return compare_guards(self, request);
}

static int64_t end_of_life(int64_t now_us, int64_t lifetime_seconds) {
    bool is_for_ever =
        lifetime_seconds <= 0 || lifetime_seconds >= (INT64_MAX - now_us) / MICROSECONDS_PER_SECOND;
    return is_for_ever ? 0 : now_us + (lifetime_seconds * MICROSECONDS_PER_SECOND);
}

/* A second write to a key stays in `waiting`: its fate hangs on whether the first is committed. */
static void add_writes(embedded *self, group *group, list *waiting) {
    LIST_EACH(link, waiting) {
        if (group->count == GROUP_COUNT || group->size >= GROUP_BYTES)
            break;
        errand *asked = CONTAINER_OF(link, errand, link);
        write_request *request = asked->argument;
        if (depends_on(request, group))
            continue;
        lw_error *conflict = compare(self, request);
        if (conflict) {
            errand_answer(asked, conflict);
            continue;
        }
        request->record.expires_us = end_of_life(group->unix_us, request->lifetime_seconds);
        add_record(self, group, &request->record, request->expected_revision);
        list_remove(link);
        list_append(&group->errands, link);
    }
}

static void make_readable(embedded *self, const group *group) {
    pthread_rwlock_wrlock(&self->lock);
    for (size_t i = 0; i < group->count; i++)
        key_index_add(&self->index, &group->records[i]);
    self->revision += (int64_t)group->count;
    self->commits++;
    self->writes += (int64_t)group->count;
    self->commit_us += group->commit_us;
    pthread_rwlock_unlock(&self->lock);
}

/* New values are the writers' own. Previous ones point into the map. */
static void publish(embedded *self, group *group) {
    bool needs_previous = embedded_wants_previous(self);
    for (size_t i = 0; needs_previous && i < group->count; i++) {
        store_event *event = &group->events[i];
        if (event->previous_revision == 0)
            continue;
        stored_record previous;
        lw_error *err =
            data_file_get(&previous, self->file, VIEW_OF_WRITER, event->previous_revision);
        if (err) {
            embedded_upkeep_failed(self, err);
            embedded_lose_watches(self);
            return;
        }
        event->previous = previous.entry.value;
    }
    embedded_publish(self, &(store_events){group->events, group->count, self->revision, false});
}

static void commit_group(embedded *self, group *group) {
    int64_t start_us = clock_monotonic_us();
    const data_edit edit = {.records = group->records, .record_count = group->count};
    lw_error *err = data_file_commit(self->file, &edit, &self->lock);
    group->commit_us = clock_monotonic_us() - start_us;
    if (!err) {
        make_readable(self, group);
        publish(self, group);
    }
    errands_answer(&group->errands, err);
    if (err)
        embedded_upkeep_failed(self, err);
    data_file_trim_pages(self->file);
}

static void write_next_group(embedded *self, group *group, list *waiting) {
    group->count = 0;
    group->size = 0;
    group->unix_us = clock_unix_us();
    list_init(&group->errands);
    add_expiries(self, group);
    add_writes(self, group, waiting);
    hash_map_free(&group->keys);
    if (group->count > 0)
        commit_group(self, group);
}

/* Most of a small commit's cost is its syncs. When writes have queued up behind `last`, those whom
 * it answered are likely to be back soon, and are given as long as it took to join them. A write
 * that finds the store idle never waits. */
static void gather_next_group(embedded *self, const group *last) {
    size_t queued = last->count > 0 ? worker_count_errands(&self->writer) : 0;
    size_t expected = queued + last->count;
    if (queued == 0 || expected < FEWEST_WORTH_GATHERING)
        return;
    worker_gather(&self->writer, MIN(expected, MOST_WORTH_GATHERING),
                  MIN(last->commit_us, LONGEST_GATHERING_US));
}

void embedded_upkeep_failed(embedded *self, lw_error *err) {
    int64_t now_us = clock_unix_us();
    if (now_us >= self->upkeep_resumes_us) {
        log_error("the store failed", LOG_CAUSE(err));
        self->upkeep_resumes_us = now_us + UPKEEP_REST_US;
    }
    lw_error_free(err);
}

static int64_t upkeep_due(const embedded *self) {
    int64_t compaction = embedded_should_shrink(self) ? 0 : embedded_compaction_due(self);
    int64_t expiry = expiry_heap_soonest(&self->index.expiries);
    int64_t due = compaction < expiry ? compaction : expiry;
    return due > self->upkeep_resumes_us ? due : self->upkeep_resumes_us;
}

static void do_upkeep(embedded *self) {
    int64_t now_us = clock_unix_us();
    if (now_us < self->upkeep_resumes_us)
        return;
    lw_error *err = NULL;
    if (now_us >= embedded_compaction_due(self))
        err = embedded_compaction_step(self);
    else if (embedded_should_shrink(self))
        err = embedded_defragment_step(self);
    if (err)
        embedded_upkeep_failed(self, err);
}

void *embedded_run_writer(void *argument) {
    embedded *self = argument;
    group *next = ALLOC(group);
    list waiting;
    list_init(&waiting);
    while (worker_take(&waiting, &self->writer, list_is_empty(&waiting) ? upkeep_due(self) : 0)) {
        LIST_EACH(link, &waiting) {
            errand *asked = CONTAINER_OF(link, errand, link);
            if (asked->run)
                errand_answer(asked, asked->run(self, asked->argument));
        }
        write_next_group(self, next, &waiting);
        do_upkeep(self);
        if (list_is_empty(&waiting))
            gather_next_group(self, next);
    }
    alloc_free(next);
    return NULL;
}
