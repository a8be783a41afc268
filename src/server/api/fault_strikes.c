/* Where faults strike writes and lists. watch_fault.c does the same for watches. */
#include "api/faults.h"

#include "api/interest.h"
#include "api/list_options.h"
#include "fault/injector.h"

#include <inttypes.h>

static fault_strike roll(const request *self, fault_moment moment, bool accepts_stale) {
    if (!self->api->injector || !self->resource->collection)
        return (fault_strike){FAULT_NONE};
    const client_interest client = request_interest(self);
    return injector_roll(self->api->injector,
                         &(fault_occasion){moment, &client, .verb = self->access.verb,
                                           .accepts_stale = accepts_stale});
}

static lw_error *error_of(const request *self, fault_strike strike) {
    if (!strike.type)
        return NULL;
    const char *why = arena_printf(
        self->arena, "injected by fault %" PRId64 "%s", strike.id,
        strike.is_chaos
            ? " of --chaos; a client that does not retry can be spared with --chaos-agent"
            : "");
    if (strike.code == HTTP_CONFLICT)
        return status_conflict(subject_of(self->resource->api, self->access.name), "%s", why);
    if (strike.code == HTTP_TOO_MANY_REQUESTS)
        return status_retry_after(
            error_with_code(strike.code, LW_ERROR_TOO_MANY_REQUESTS, "Too many requests: %s", why),
            1);
    return error_with_code(strike.code, "InternalError", "Internal error occurred: %s", why);
}

lw_error *fault_before_commit(const request *self) {
    return error_of(self, roll(self, MOMENT_BEFORE_COMMIT, false));
}

lw_error *fault_after_commit(const request *self) {
    return error_of(self, roll(self, MOMENT_AFTER_COMMIT, false));
}

snapshot *fault_snapshot(const request *self, int64_t version) {
    collection *source = self->resource->collection;
    fault_strike strike = roll(self, MOMENT_LIST, version == VERSION_ANY);
    if (!strike.type)
        return snapshot_now(source);

    int64_t revision = collection_last_change(source) - 1;
    if (revision > strike.revision)
        revision = strike.revision;
    int64_t floors[] = {1, version, store_compacted_revision(self->api->registry->options.store)};
    for (size_t i = 0; i < COUNT_OF(floors); i++)
        revision = revision < floors[i] ? floors[i] : revision;

    snapshot *earlier = NULL;
    if (revision <= cache_revision(self->api->registry->options.cache))
        lw_error_free(snapshot_at(&earlier, source, revision)); /* it may be compacted by now */
    return earlier ? earlier : snapshot_now(source);
}
