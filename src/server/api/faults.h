/* Faults on purpose: where they strike a request. docs/faults.md describes them.
 * Without --allow-faults, api->injector is NULL and none of this does anything. */
#pragma once

#include "api/request.h"
#include "cache/snapshot.h"
#include "insight/roster.h"

/* Both suspend, and tell every open watch. They are in watch.c. */
void watches_announce_fault(roster *watches, int64_t id);
void watches_lift_fault(roster *watches, int64_t id);

/* NULL, or the error that a write gets instead of its answer. */
lw_error *fault_before_commit(const request *self);
lw_error *fault_after_commit(const request *self);

/* Suspends. What a list that is not at an exact version shows: the present, unless a fault strikes.
 * It is never older than a `version` above 0. */
snapshot *fault_snapshot(const request *self, int64_t version);
