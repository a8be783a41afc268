/* What is known of each node while a DaemonSet has work in hand, so that a step reads only the
 * nodes that it concerns. Otherwise an update of one node at a time would read all nodes for each.
 *
 * A census begins with a reading of everything. After that a reconcile reads the nodes that were
 * unsettled, those whose pods have changed, and the next to be updated. Any other news, such as of
 * a node or a label, has everything read again. It is only a shortcut, and may be dropped at any
 * time. */
#pragma once

#include "workloads/daemon_set/plan.h"

#include <pthread.h>

/* Only the reconcile of its key may use one. */
typedef struct census census;

/* Any thread may use it. */
typedef struct census_book {
    pthread_mutex_t mutex;
    census *first;
} census_book;

#define CENSUS_BOOK_INITIALIZER                                                                    \
    { .mutex = PTHREAD_MUTEX_INITIALIZER }

/* Each change must be told before it causes a reconcile. */
void census_book_note_pod(census_book *book, const lw_change *change);
void census_book_void_all(census_book *book);

/* Finds or begins the census of a set. Do so before reading any node or pod. NULL without memory.
 */
census *census_book_open(census_book *book, const char *key);
void census_book_drop(census_book *book, const char *key);
void census_book_destroy(census_book *book);

/* Gives the nodes to plan for, in order and borrowed from the census. `*is_whole` says that they
 * are all of `informer`'s. Unless census_record() follows, drop the census. */
lw_error *census_select(node_list *out, bool *is_whole, census *self, lw_informer *informer,
                        const lw_object *set, const lw_object *prototype);

/* Takes in the plan for the selected nodes. */
void census_record(census *self, const daemon_set_plan *plan);

/* How many nodes have any of `marks`. Between selecting and recording, the selected have none. */
int64_t census_count(const census *self, node_marks marks);
