#include "internal.h"

#include "clock.h"
#include "errors.h"
#include "random.h"

int actor_random_below(actor *self, int bound) {
    return (int)random_below(&self->random, (uint64_t)bound);
}

int actor_random_server(actor *self) {
    return actor_random_below(self, (int)self->recording->plan->clients.count);
}

scope actor_random_scope(actor *self) {
    return (scope){
        .is_by_label = actor_random_below(self, 2) == 0,
        .key = actor_random_below(self, 5) == 0 ? actor_random_below(self, KEY_COUNT) : ANY_KEY,
    };
}

int64_t actor_recent_version(actor *self) {
    recording *recording = self->recording;
    pthread_mutex_lock(&recording->lock);
    size_t count = recording->version_count;
    int index =
        actor_random_below(self, count < RECENT_VERSION_COUNT ? (int)count : RECENT_VERSION_COUNT);
    int64_t version = recording->recent_versions[index];
    pthread_mutex_unlock(&recording->lock);
    return version;
}

int64_t actor_now(const actor *self) {
    return clock_monotonic_us() - self->recording->began_us;
}

lw_client *actor_client(const actor *self, int server) {
    return self->recording->plan->clients.items[server];
}

lw_context *actor_request_context(const actor *self) {
    lw_context *ctx = NULL;
    lw_error_free(
        lw_context_with_timeout(&ctx, self->recording->plan->running, REQUEST_TIMEOUT_MS));
    return ctx;
}

void actor_shrug(actor *self, lw_error *err) {
    if (!(err = lw_error_ignore(err, LW_ERROR_CANCELED)))
        return;
    recording *recording = self->recording;
    int64_t asked_ms = lw_error_retry_after_ms(err);
    pthread_mutex_lock(&recording->lock);
    lw_error_free(recording->last_failure);
    recording->last_failure = err;
    pthread_mutex_unlock(&recording->lock);

    /* Others share the cluster, but a run that waits as long as it is told sees too little. */
    int64_t pause_ms = asked_ms > 0 ? MILLISECONDS_PER_SECOND / 2 : PAUSE_AFTER_FAILURE_MS;
    lw_context_sleep(recording->watching, pause_ms);
}
