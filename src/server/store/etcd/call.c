/* One call, from any thread: when it is tried again, and what its failure means.
 *
 * A write is sent again only if it cannot have been applied. Otherwise the second try could meet
 * the first, and report a conflict for a write that succeeded. */
#include "clock.h"
#include "errors.h"
#include "store/etcd/link.h"
#include "store/etcd/messages.h"

enum {
    /* Enough for an election, or to reach the next member. */
    OUTAGE_GRACE_MS = 2500,
    /* As long as etcd itself waits for a proposal. */
    ANSWER_PATIENCE_MS = 7000,
    LAST_RETRY_MS = 5000,
    RETRY_PAUSE_MS = 20,
    RETRY_AFTER_SECONDS = 1,
};

typedef struct attempt {
    etcd_link *link;
    grpc_call call;
    bool ignores_doubts;
    int64_t connection; /* its number, or 0 if the call was not started */
    job start;
    job abandon;
    latch abandoned;
} attempt;

static void start(job *work) {
    attempt *self = CONTAINER_OF(work, attempt, start);
    etcd_link *link = self->link;
    bool may_start = link->connection && (link->doubts == 0 || self->ignores_doubts);
    self->connection = may_start ? link->connections : 0;
    link->requests += may_start;
    grpc_start(may_start ? link->connection : NULL, &self->call);
}

static void abandon(job *work) {
    attempt *self = CONTAINER_OF(work, attempt, abandon);
    grpc_cancel(&self->call, "it did not answer in time");
    bool blames_member = self->call.status == GRPC_UNAVAILABLE &&
                         !text_equal(self->call.cause, "etcdserver: leader changed");
    if (blames_member && self->connection == self->link->connections)
        etcd_link_move_on(self->link, self->call.cause);
    latch_open(&self->abandoned);
}

static void run_attempt(attempt *self) {
    self->start.run = start;
    self->abandon.run = abandon;
    loop_post(self->link->loop, &self->start);
    if (latch_wait_for(&self->call.news, ANSWER_PATIENCE_MS) &&
        self->call.status != GRPC_UNAVAILABLE)
        return;
    loop_post(self->link->loop, &self->abandon);
    latch_wait(&self->abandoned);
}

lw_error *etcd_unavailable_error(const char *cause) {
    arena scratch = {0};
    lw_error *err = error_with_details(
        error_with_code(HTTP_UNAVAILABLE, ETCD_ERROR_UNAVAILABLE, "etcd is unavailable: %s", cause),
        json_build(&scratch, "{retryAfterSeconds: %d}", RETRY_AFTER_SECONDS));
    arena_free(&scratch);
    return err;
}

static lw_error *outage_error(etcd_link *link) {
    pthread_mutex_lock(&link->lock);
    const char *cause = link->connected.is_open ? "its watch is being resumed" : link->trouble;
    lw_error *err = link->is_shut_out
                        ? lw_error_new(LW_ERROR_BAD_INPUT, "cannot use etcd: %s", cause)
                        : etcd_unavailable_error(cause);
    pthread_mutex_unlock(&link->lock);
    return err;
}

/* etcd gives these answers before it proposes anything. */
static bool was_turned_away(const grpc_call *call) {
    return text_is_one_of(call->cause,
                          TEXT_LIST("etcdserver: no leader", "etcdserver: too many requests",
                                    "etcdserver: not capable"));
}

static bool is_passing(const grpc_call *call) {
    return call->status == GRPC_UNAVAILABLE || call->status == GRPC_DEADLINE_EXCEEDED ||
           call->status == GRPC_CANCELED || call->status == GRPC_UNKNOWN || was_turned_away(call);
}

bool etcd_denies_access(const grpc_call *call) {
    return strstr(call->cause, "permission denied") || strstr(call->cause, "user name is empty");
}

static bool is_too_large(const grpc_call *call) {
    return strstr(call->cause, "request is too large") || strstr(call->cause, "larger than max");
}

/* Even "database space exceeded" can come for a write that was applied. */
static bool may_have_written(const grpc_call *call) {
    return call->is_write && call->may_have_arrived && !was_turned_away(call) &&
           !is_too_large(call) && call->status != GRPC_INVALID_ARGUMENT &&
           call->status != GRPC_NOT_FOUND && call->status != GRPC_PERMISSION_DENIED;
}

/* It has no Retry-After, at which client-go would send the write again by itself. */
static lw_error *unknown_outcome_error(const grpc_call *call) {
    lw_error *err = is_passing(call)
                        ? error_with_code(HTTP_GATEWAY_TIMEOUT, LW_ERROR_TIMEOUT, "%s", call->cause)
                        : lw_error_new(LW_ERROR_SYSTEM, "%s", call->cause);
    return error_with_unknown_outcome(
        lw_error_wrap(err, "etcd may or may not have applied the write"));
}

static lw_error *explain(const grpc_call *call) {
    if (may_have_written(call))
        return unknown_outcome_error(call);
    if (is_passing(call))
        return etcd_unavailable_error(call->cause);
    if (is_too_large(call))
        return error_with_code(HTTP_TOO_LARGE, "RequestEntityTooLarge",
                               "a request of %zu bytes is too large for etcd, whose limit is its "
                               "--max-request-bytes (1.5 MiB by default)",
                               call->request.length);
    if (strstr(call->cause, "too many operations"))
        return error_with_code(
            HTTP_TOO_LARGE, "RequestEntityTooLarge",
            "the write depends on more keys, such as one for each new node port, "
            "than etcd's --max-txn-ops allows (128 by default)");
    if (etcd_denies_access(call) && text_equal(call->method, ETCD_COMPACT))
        return lw_error_new(LW_ERROR_SYSTEM,
                            "%s; to compact, the user needs etcd's root role, and "
                            "--history-age 0 leaves it to others",
                            call->cause);
    if (etcd_denies_access(call))
        return lw_error_new(LW_ERROR_SYSTEM,
                            "%s; --etcd-cert must name a user who can read every key, and "
                            "write those under the prefix and compact_rev_key",
                            call->cause);
    const char *reason = LW_ERROR_SYSTEM;
    if (strstr(call->cause, "has been compacted"))
        reason = LW_ERROR_EXPIRED;
    else if (strstr(call->cause, "is a future revision"))
        reason = STORE_ERROR_FUTURE;
    else if (strstr(call->cause, "lease not found"))
        reason = ETCD_ERROR_NO_LEASE;
    return lw_error_new(reason, "etcd refused: %s", call->cause);
}

static lw_error *try_once(etcd_call *self, etcd_link *link) {
    attempt next = {
        .link = link,
        .call = {self->method, buffer_bytes(&self->request), .is_write = self->is_write},
        .ignores_doubts = self->ignores_doubts,
    };
    run_attempt(&next);
    buffer_free(&self->inbox);
    self->inbox = next.call.inbox;
    self->answer = (bytes){0};
    grpc_next_message(&self->answer, &(bytes){self->inbox.data, next.call.whole});
    return next.call.status == GRPC_OK ? NULL : explain(&next.call);
}

lw_error *etcd_call_run(etcd_call *self, etcd_link *link) {
    int64_t last_retry_ms = clock_monotonic_ms() + LAST_RETRY_MS;
    while (gate_pass(self->ignores_doubts ? &link->connected : &link->trusted, OUTAGE_GRACE_MS)) {
        lw_error *err = try_once(self, link);
        if (!lw_error_is(err, ETCD_ERROR_UNAVAILABLE) || clock_monotonic_ms() > last_retry_ms)
            return err;
        lw_error_free(err);
        latch_wait_for(&(latch){0}, RETRY_PAUSE_MS);
    }
    return outage_error(link);
}

void etcd_call_free(etcd_call *self) {
    buffer_free(&self->request);
    buffer_free(&self->inbox);
}
