/* Stores that live inside this process: on LMDB in a folder, or in memory. */
#pragma once

#include "store/store.h"

/* The reason with which a folder that is open elsewhere is refused. */
#define EMBEDDED_ERROR_LOCKED "StoreLocked"

typedef struct embedded_options {
    const char *folder; /* NULL: in memory. Another process that has it open is an error */

    /* History is compacted when it passes either. 0 turns that one off. */
    int64_t history_age_ms;
    int64_t history_bytes;
} embedded_options;

lw_error *embedded_open(store **out, const embedded_options *options);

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
} embedded_status;

/* Suspends. */
lw_error *embedded_get_status(embedded_status *out, store *self);
