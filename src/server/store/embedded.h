/* Stores that live inside this process: on LMDB in a folder, or in memory. */
#pragma once

#include "store/backup_file.h"

/* The reason with which a folder that is open elsewhere is refused. */
#define EMBEDDED_ERROR_LOCKED "StoreLocked"

typedef struct embedded_options {
    const char *folder; /* NULL: in memory. Another process that has it open is an error */

    /* History is compacted when it passes either. 0 turns that one off. */
    int64_t history_age_ms;
    int64_t history_bytes;

    /* A new store begins at this revision, with every earlier one compacted. 0 begins at 1. */
    int64_t first_revision;

    /* A new store stays a draft until embedded_install(): its writes are not synced, and it is gone
     * if it is closed or the process ends. Nobody outside may learn of them meanwhile, and it must
     * be neither defragmented nor restored. */
    bool begins_as_draft;
} embedded_options;

lw_error *embedded_open(store **out, const embedded_options *options);

/* Suspends. Makes a draft durable with all that it holds. Does nothing to a store that is none. */
lw_error *embedded_install(store *self);

typedef struct embedded_status {
    int64_t revision;
    int64_t compacted_revision;
    int64_t key_count;
    int64_t live_bytes;
    int64_t history_bytes;
    int64_t file_bytes;
    int64_t commits; /* since it was opened, like the two below */
    int64_t writes;
    int64_t commit_us;
    bool is_stopped; /* it takes no writes until it is opened again */
} embedded_status;

/* Suspends. */
lw_error *embedded_get_status(embedded_status *out, store *self);

/* Suspends. Rewrites the file without its free pages. Reads, writes and watches go on meanwhile. */
lw_error *embedded_defragment(store *self);

/* The keys at one revision, as one file that is made piece by piece. All three suspend. */
typedef struct embedded_backup embedded_backup;

lw_error *embedded_backup_start(embedded_backup **out, store *self);

/* Appends a bounded piece to `out`. */
lw_error *embedded_backup_next(buffer *out, bool *is_last, embedded_backup *self);

/* Frees it, whole or not. */
void embedded_backup_end(embedded_backup *self);

/* Suspends. Replaces every key with those of a backup, or changes nothing. Each key gets a revision
 * above any that the store or the backup has had, the store is compacted at the last of them, and
 * every watch is lost. A backup that is not whole and sound is LW_ERROR_BAD_INPUT. */
lw_error *embedded_restore(store *self, backup_source source);
