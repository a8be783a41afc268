/* The embedded store: a data file, an index over it, and two threads.
 *
 * The writer alone changes anything. It commits writes in groups, feeds the watches, and between
 * commits does bounded steps of upkeep. The reader answers reads, so that none waits for a sync.
 *
 * The reader holds `lock` shared for one bounded batch, and a caller may for one look at the index.
 * The writer holds it exclusively, and never across a sync, to change what they can see; it needs
 * no lock to look. No other lock is taken inside it, and no listener is called. */
#pragma once

#include "store/backend.h"
#include "store/embedded.h"
#include "store/embedded/data_file.h"
#include "store/embedded/key_index.h"
#include "store/embedded/worker.h"

#include <stdatomic.h>

enum {
    /* A batch ends with the record that reaches either. */
    BATCH_BYTES = 1 << 20,
    BATCH_COUNT = 1024,
};

struct embedded {
    store base;
    char *folder; /* NULL in memory */
    int folder_lock;
    int64_t history_age_us;
    int64_t history_bytes;
    worker writer;
    worker reader;

    pthread_rwlock_t lock; /* guards this group */
    data_file *file;
    key_index index;
    _Atomic int64_t revision; /* these two may be read without it */
    _Atomic int64_t compacted_revision;
    int64_t commits;
    int64_t writes;
    int64_t commit_us;

    /* The writer's own. */
    list watches;
    list backups;
    struct defragmentation *defragmentation; /* NULL unless one is under way */
    bool is_restoring;                       /* never both: a folder has one draft */
    int64_t files_replaced;
    int64_t upkeep_resumes_us; /* Unix time; upkeep rests after a failure */
};

static inline embedded *embedded_of(store *base) {
    return CONTAINER_OF(base, embedded, base);
}

/* embedded.c */

/* Refuses a store of another back end. */
lw_error *embedded_cast(embedded **out, store *base);

/* read.c */

lw_error *embedded_read(store_page *out, store *base, arena *arena, const store_range *range);
lw_error *embedded_history(store_events *out, store *base, arena *arena, const char *prefix,
                           int64_t after);
void *embedded_run_reader(void *argument);

/* On the thread whose `view` it is. The reader holds the lock. */
lw_error *embedded_copy_history(store_events *out, embedded *self, data_view view, arena *arena,
                                const char *prefix, int64_t after);
lw_error *embedded_check_revision(const embedded *self, int64_t revision);

/* Picks up to BATCH_COUNT versions for one page of `range`, whose revision is valid and not 0. */
size_t embedded_select_page(const key_version **out, bool *has_more, embedded *self,
                            const store_range *range);

/* write.c */

lw_error *embedded_write(int64_t *out, store *base, const store_change *change);
void *embedded_run_writer(void *argument);

/* On the writer: logs and frees the error of something that nobody waits for, and rests. */
void embedded_upkeep_failed(embedded *self, lw_error *err);

/* watch.c */

lw_error *embedded_watch_start(store_watch **out, store *base, int64_t after,
                               store_listener listener);
void embedded_watch_stop(store_watch *base);

/* On the writer. */
void embedded_publish(embedded *self, const store_events *batch);
bool embedded_wants_previous(embedded *self);
void embedded_lose_watches(embedded *self);

/* compact.c */

lw_error *embedded_compact(store *base, int64_t revision);

/* On the writer: the Unix time at which compaction next has work, and one step of that work. */
int64_t embedded_compaction_due(const embedded *self);
lw_error *embedded_compaction_step(embedded *self);

bool embedded_needs_sweep(const embedded *self);

/* defragment.c, on the writer */

/* Whether a store in memory should give some back. */
bool embedded_should_shrink(const embedded *self);
lw_error *embedded_defragment_step(embedded *self);
void embedded_cancel_defragmentation(embedded *self);

/* backup.c, on the writer */

/* The revision beyond which compaction would break a backup, or INT64_MAX; and the Unix time at
 * which that backup has had its chance. */
int64_t embedded_backup_floor(const embedded *self, int64_t *until_us);
