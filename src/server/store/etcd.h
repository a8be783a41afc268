/* The store on an etcd cluster, which any number of servers may share.
 *
 * Besides those of store.h, its errors are these, each with its HTTP status:
 *     503  etcd cannot be reached or has no leader. Nothing was written; it asks for a retry
 *     504  a write was sent and not answered, so lw_error_outcome_is_unknown()
 *     413  etcd finds the value too large
 * etcd does not record who changed a key or when, so every origin is empty. */
#pragma once

#include "schema/builtin.h"
#include "store/backup_file.h"

#define ETCD_ERROR_UNAVAILABLE "ServiceUnavailable" /* the 503 */
#define ETCD_DEFAULT_PREFIX "/registry"

/* Fills in the defaults of an object of kube-apiserver's making, on any thread. */
typedef void etcd_defaulter(const api_resource *api, json *object);

/* The strings must outlive the store. */
typedef struct etcd_options {
    const char *urls;           /* separated by commas */
    const char *authority_path; /* NULL: the system's */
    const char *certificate_path;
    const char *key_path;
    bool allows_plain_text; /* beyond loopback */

    /* What etcd has in place of the /registry that begins each key. Other keys are out of sight.
     * With NULL the store is all of etcd, key for key. */
    const char *prefix;

    int64_t history_age_ms; /* 0: compaction is left to others */

    /* kube-apiserver defaults what it reads, and so stores some objects without. May be NULL. */
    etcd_defaulter *set_defaults;
} etcd_options;

/* Finds what is wrong with the options themselves. It reads no file. */
lw_error *etcd_check_options(const etcd_options *options);

/* It does not wait for etcd, and keeps trying to reach it for as long as it is open. */
lw_error *etcd_open(store **out, const etcd_options *options);

bool store_is_etcd(const store *self);

typedef struct etcd_status {
    int64_t revision;
    int64_t compacted_revision;
    int64_t key_count;
    int64_t file_bytes; /* these are of the member in use */
    const char *url;
    const char *version;
} etcd_status;

/* Suspends. */
lw_error *etcd_get_status(etcd_status *out, store *self, arena *arena);

/* Since the store was opened. */
typedef struct etcd_counters {
    bool is_connected;
    int64_t connections;
    int64_t requests;
    int64_t writes;
    int64_t unknown_outcomes;
} etcd_counters;

etcd_counters etcd_get_counters(store *self);

/* As their namesakes in embedded.h. Objects of kube-apiserver's making are saved as our JSON. */
typedef struct etcd_backup etcd_backup;
lw_error *etcd_backup_start(etcd_backup **out, store *base);
lw_error *etcd_backup_next(buffer *out, bool *is_last, etcd_backup *self);
void etcd_backup_end(etcd_backup *self);

typedef struct etcd_restore_options {
    /* The backup from its start, for each of the two passes. `phase` names the pass for people. */
    backup_source (*open)(void *context, const char *phase);
    void *context;
    bool is_forced; /* even if the store holds keys */
} etcd_restore_options;

/* Suspends. Replaces every key with those of a backup. A backup that is unsound, or does not fit,
 * changes nothing. After any later failure the store cannot be used until a restore succeeds. No
 * revision is used again, history begins anew, and every server's watch is lost. */
lw_error *etcd_restore(store *base, const etcd_restore_options *options);
