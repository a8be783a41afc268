/* The LMDB file: records by revision. Nothing else in the program calls LMDB.
 *
 * One thread changes a file. One other may read it, holding the `readers` lock shared. A commit
 * takes that lock only after it has synced, to move the reader on to the new state. So no reader
 * is ever more than one commit behind, which is what lets LMDB run without its own lock file. */
#pragma once

#include "store/embedded/record.h"

#include <pthread.h>

typedef struct data_file data_file;

/* `*out` is NULL if the folder has no data file yet. A file that is refused is left untouched. */
lw_error *data_file_open(data_file **out, const char *folder);

/* The one that a crash may have left. Only once the file has proved sound; a draft is spared. */
void data_file_remove_draft(data_file *self, const char *folder);

/* Makes an empty draft, which nobody finds until it is installed. A NULL `folder` is in memory. A
 * folder has one draft at a time. */
lw_error *data_file_create(data_file **out, const char *folder);

/* Makes what a draft holds durable. */
lw_error *data_file_sync(data_file *self);

/* Puts a draft in the place of the folder's data file, atomically; from here on commits are synced.
 * If it fails, the old file is still in place. Does nothing to any other file. */
lw_error *data_file_install(data_file *self);

/* What keeps the file from taking commits, if anything does: for one, an installation that happened
 * but may not last. */
lw_error *data_file_failure(const data_file *self);

/* Whether there is such a failure. The reader may ask too. */
bool data_file_is_stopped(const data_file *self);

/* Removes a draft. Does nothing to NULL. */
void data_file_close(data_file *self);

typedef struct data_edit {
    const stored_record *records; /* in order, and above every revision in the file */
    size_t record_count;
    const int64_t *removals;
    size_t removal_count;
    int64_t compacted_revision; /* 0 leaves it as it is */
} data_edit;

/* All of it or nothing. It grows the file as needed. `readers` is NULL if it has none. */
lw_error *data_file_commit(data_file *self, const data_edit *edit, pthread_rwlock_t *readers);

/* Each of the two threads reads through its own view. Results point into the map, and last until
 * the reader lets go of its lock or the writer commits. */
typedef enum data_view {
    VIEW_OF_READER,
    VIEW_OF_WRITER,
    VIEW_COUNT,
} data_view;

lw_error *data_file_get(stored_record *out, data_file *self, data_view view, int64_t revision);

/* Likewise, but the result lives in `arena`. */
lw_error *data_file_copy(stored_record *out, data_file *self, data_view view, arena *arena,
                         int64_t revision);

typedef enum data_depth {
    DEPTH_HEADERS, /* values are neither touched nor checked: only their lengths may be used */
    DEPTH_VALUES,
} data_depth;

/* On the writer's thread: visits the records above `after`, in order, while `visit` is true. */
lw_error *data_file_scan(data_file *self, int64_t after, data_depth depth,
                         bool (*visit)(void *context, const stored_record *record), void *context);

/* Takes the mapped pages out of the process's resident set. Results stay valid. */
void data_file_release_pages(data_file *self);

/* Likewise, but only if enough have been touched to make that worthwhile. */
void data_file_trim_pages(data_file *self);

int64_t data_file_compacted_revision(const data_file *self);
int64_t data_file_size(const data_file *self);
