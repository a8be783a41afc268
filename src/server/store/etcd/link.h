/* The link to an etcd cluster: one connection to one member at a time, on a loop of its own. When
 * that member fails, falls silent or loses its leader, the next takes its place.
 *
 * link.c keeps the connection, and call.c makes calls on it from any thread. */
#pragma once

#include "store/etcd/endpoint.h"
#include "store/etcd/gate.h"
#include "store/etcd/grpc.h"

#define ETCD_ERROR_NO_LEASE "NoSuchLease"

/* What is not atomic, a gate or constant belongs to the loop. */
typedef struct etcd_link {
    etcd_options options;
    arena strings;
    etcd_endpoints endpoints;
    loop *loop;

    grpc_connection *connection; /* NULL while there is none that takes calls */
    gate connected;
    /* A new connection may lead to an etcd that was restored or wiped. While a watch has yet to
     * see that it was not, ordinary calls wait. */
    size_t doubts;
    gate trusted;

    pthread_mutex_t lock;             /* for writing the next two, and reading them off the loop */
    const etcd_endpoint *endpoint;    /* the latest that was connected to */
    char trouble[GRPC_LONGEST_CAUSE]; /* why there is no connection */

    /* No member has ever been connected to, and TLS has failed with each: the options are wrong. */
    atomic_bool is_shut_out;

    latch bell; /* wakes the task that keeps the connection */
    job close;
    bool is_closing;
    uint64_t cluster;
    char version[32];
    int64_t complained_ms;

    _Atomic int64_t connections;
    _Atomic int64_t requests;
} etcd_link;

/* `self` is zeroed. After a failure too, it must be closed. */
lw_error *etcd_link_open(etcd_link *self, const etcd_options *options);

/* Waits for the loop's other tasks to end. */
void etcd_link_close(etcd_link *self);

/* On the loop: gives up the connection, if there is one, and tries the next member. */
void etcd_link_move_on(etcd_link *self, const char *cause);

/* On the loop: adds a doubt, or takes one away. */
void etcd_link_doubt(etcd_link *self, bool is_in_doubt);

typedef struct etcd_call {
    const char *method;
    buffer request;
    bool is_write;
    bool ignores_doubts;

    bytes answer; /* in `inbox` */
    buffer inbox;
} etcd_call;

/* Suspends. It is repeated, on another member if need be, only where that can do no harm. The
 * errors are those of store.h and etcd.h, and ETCD_ERROR_NO_LEASE. */
lw_error *etcd_call_run(etcd_call *self, etcd_link *link);
void etcd_call_free(etcd_call *self);

/* Whether etcd's authentication has turned the call down. */
bool etcd_denies_access(const grpc_call *call);

/* The 503. */
lw_error *etcd_unavailable_error(const char *cause);
