/* Reads one of etcd's watch streams as whole revisions, and checks it. For tasks on the link's
 * loop.
 *
 * It watches all of etcd, whatever the store's prefix. Every revision then has an event, so:
 *   - it knows how far it has come without progress notifications, which older versions of etcd
 *     send too early or not at all;
 *   - a revision that is left out or repeated is noticed;
 *   - an event's ordinal is the same for every reader.
 *
 * A stream begins with the last revision that is already known. So etcd refuses it in just the
 * cases in which store.h does, and the fingerprint of that revision shows whether etcd still has
 * the same history. */
#pragma once

#include "store/etcd/internal.h"

/* The caller sets the first three and zeroes the rest. It may be opened again once closed. */
typedef struct follower {
    etcd_store *store;
    int64_t position; /* the last revision that has been read */
    bool wants_previous;

    uint64_t fingerprint;  /* of that revision; 0 if it has not been seen */
    bool ends_in_deletion; /* that revision has one */
    bool is_confirmed;     /* this stream is known to continue what was read before */
    buffer request;
    grpc_call stream;
    size_t examined; /* of the stream's inbox */
    size_t spent;
} follower;

void follower_open(follower *self);
void follower_close(follower *self);

/* Suspends until etcd says something. The batch may be empty, and lasts until the next call or
 * until the task suspends. Errors:
 *     LW_ERROR_DEADLINE_EXCEEDED  nothing came, and the stream goes on
 *     ETCD_ERROR_UNAVAILABLE      the stream broke, and another may take its place
 *     LW_ERROR_EXPIRED            what comes next has been compacted, or was left out
 * After any other, too, it cannot go on. */
lw_error *follower_next(store_events *out, follower *self, arena *arena, int64_t timeout_ms);
