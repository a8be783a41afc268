/* While the work runs on the caller's thread, the renewer keeps the lease and the guard cancels the
 * work when that has failed for too long. The guard does nothing else, so neither a request nor a
 * callback that hangs can make it late.
 *
 * A renewal counts from before it was sent, and the others count from after they saw it. So the
 * leader's time always ends first. The mutex is a leaf. */
#include <listwatch/election.h>

#include "clock.h"
#include "context.h"
#include "controller/lease.h"
#include "errors.h"
#include "options.h"
#include "thread.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    DEFAULT_LEASE_MS = 15 * 1000,
    RETRIES_PER_DEADLINE = 5,
};

typedef struct election {
    lw_election_options options;
    void *argument;
    lease lease; /* the renewer's, while that runs */
    char own_identity[HOST_NAME_MAX + sizeof "_0123456789abcdef"];

    lw_context *work;
    lw_context
        *upkeep; /* outlasts the caller's context, so that work that is ending stays covered */
    thread renewer;
    thread guard;

    pthread_mutex_t mutex; /* guards the rest */
    int64_t safe_until_ms;
    bool is_lost;
} election;

static lw_error *make_identity(election *self) {
    char host[HOST_NAME_MAX + 1] = "";
    uint64_t random = 0;
    gethostname(host, sizeof host - 1);
    if (getentropy(&random, sizeof random) != 0)
        return lw_error_new(LW_ERROR_SYSTEM, "there is no randomness to make an identity from");
    snprintf(self->own_identity, sizeof self->own_identity, "%s_%016" PRIx64, host, random);
    self->options.identity = self->own_identity;
    return NULL;
}

static lw_error *settle_options(election *self) {
    lw_election_options *options = &self->options;
    if (options->lease_ms == 0)
        options->lease_ms = DEFAULT_LEASE_MS;
    if (options->renew_deadline_ms == 0)
        options->renew_deadline_ms = options->lease_ms / 3 * 2;
    if (options->retry_ms == 0)
        options->retry_ms = options->renew_deadline_ms / RETRIES_PER_DEADLINE;

    if (options->retry_ms <= 0 || options->retry_ms >= options->renew_deadline_ms ||
        options->lease_ms < MILLISECONDS_PER_SECOND || options->lease_ms > INT32_MAX ||
        options->renew_deadline_ms > options->lease_ms - MILLISECONDS_PER_SECOND)
        return lw_error_new(
            LW_ERROR_BAD_INPUT,
            "an election needs 0 < retry_ms < renew_deadline_ms <= lease_ms - 1000");
    return text_is_empty(options->identity) ? make_identity(self) : NULL;
}

/* Takes `err`. What `ctx` has cut short is no failure. */
static void report(const election *self, const lw_context *ctx, lw_error *err) {
    err = lw_error_wrap(err, "lease %s", self->lease.key);
    if (err && self->options.on_error && !lw_context_is_done(ctx))
        self->options.on_error(err, self->argument);
    lw_error_free(err);
}

/* One try, short enough to leave time for another. */
static lw_error *claim(bool *is_ours, lw_context *ctx, election *self) {
    int64_t began_ms = library_now_ms();
    lw_context *attempt = NULL;
    lw_error *err = lw_context_with_timeout(&attempt, ctx, self->options.renew_deadline_ms / 2);
    if (!err)
        err = lease_claim(is_ours, attempt, &self->lease);
    lw_context_free(attempt);
    if (!err && *is_ours) {
        pthread_mutex_lock(&self->mutex);
        self->safe_until_ms = began_ms + self->options.renew_deadline_ms;
        pthread_mutex_unlock(&self->mutex);
    }
    return err;
}

static void lose(election *self) {
    pthread_mutex_lock(&self->mutex);
    self->is_lost = true;
    pthread_mutex_unlock(&self->mutex);
    lw_context_cancel(self->work);
    lw_context_cancel(self->upkeep);
}

static void renew(void *argument) {
    election *self = argument;
    while (lw_context_sleep(self->upkeep, self->options.retry_ms)) {
        bool is_ours = false;
        lw_error *err = claim(&is_ours, self->upkeep, self);
        if (!err && !is_ours)
            lose(self);
        report(self, self->upkeep, err);
    }
}

static int64_t safe_time_left(election *self) {
    pthread_mutex_lock(&self->mutex);
    int64_t left = self->safe_until_ms - library_now_ms();
    pthread_mutex_unlock(&self->mutex);
    return left;
}

static void guard(void *argument) {
    election *self = argument;
    for (int64_t left; (left = safe_time_left(self)) > 0;) {
        if (!lw_context_sleep(self->upkeep, left))
            return;
    }
    lose(self);
}

/* `*is_ours` stays false if `ctx` ends first. */
static lw_error *campaign(bool *is_ours, lw_context *ctx, election *self) {
    while (!lw_context_is_done(ctx)) {
        lw_error *err = claim(is_ours, ctx, self);
        if (*is_ours || lw_error_is(err, LW_ERROR_INVALID) || lw_error_is(err, LW_ERROR_BAD_INPUT))
            return err;
        report(self, ctx, lw_error_ignore(err, LW_ERROR_CONFLICT)); /* another was quicker */

        /* Candidates that started together drift apart. */
        lw_context_sleep(ctx,
                         self->options.retry_ms + clock_monotonic_us() % self->options.retry_ms);
    }
    return NULL;
}

static lw_error *serve_term(lw_context *ctx, election *self, lw_lead_function *lead) {
    lw_error *err = lw_context_new(&self->work, ctx);
    if (!err)
        err = lw_context_new(&self->upkeep, NULL);
    if (!err)
        err = thread_start(&self->guard, "lw-lease-guard", guard, self);
    if (!err)
        err = thread_start(&self->renewer, "lw-lease", renew, self);
    if (!err)
        err = lead(self->work, self->argument);

    lw_context_cancel(self->upkeep);
    thread_join(&self->renewer);
    thread_join(&self->guard);
    lw_context_free(self->upkeep);
    lw_context_free(self->work);
    return err;
}

static void step_down(election *self) {
    lw_context *attempt = NULL;
    lw_error *err = lw_context_with_timeout(&attempt, NULL, self->options.renew_deadline_ms / 2);
    if (!err)
        err = lease_release(attempt, &self->lease);
    lw_context_free(attempt);
    report(self, NULL, err); /* it will run out by itself */
}

static lw_error *run(lw_context *ctx, election *self, lw_lead_function *lead) {
    bool is_ours = false;
    lw_error *err = campaign(&is_ours, ctx, self);
    if (!is_ours)
        return lw_error_wrap(err, "lease %s", self->lease.key);

    err = serve_term(ctx, self, lead);
    if (!self->is_lost) {
        step_down(self);
        return err;
    }
    lw_error_free(err);
    return lw_error_new(LW_ERROR_LEASE_LOST, "the lease %s was lost", self->lease.key);
}

lw_error *lw_run_as_leader(lw_context *ctx, lw_client *client, const char *lease_key,
                           lw_lead_function *lead, void *argument,
                           const lw_election_options *options) {
    if (!client || text_is_empty(lease_key) || !lead)
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "an election needs a client, a lease and a function");
    election self = {.argument = argument};
    lw_error *err = OPTIONS_READ(&self.options, options);
    if (!err)
        err = settle_options(&self);
    if (err)
        return err;

    int64_t seconds =
        (self.options.lease_ms + MILLISECONDS_PER_SECOND - 1) / MILLISECONDS_PER_SECOND;
    self.lease = (lease){client, lease_key, self.options.identity, seconds};
    pthread_mutex_init(&self.mutex, NULL);
    err = run(ctx, &self, lead);
    pthread_mutex_destroy(&self.mutex);
    lease_forget(&self.lease);
    return err;
}
