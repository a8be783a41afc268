/* Compaction. Whoever compacts first writes the revision to COMPACTION_KEY by compare-and-swap, as
 * kube-apiserver does. So one server acts in each round, and the others' watches tell them. */
#include "errors.h"
#include "log.h"
#include "store/etcd/internal.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct agreement {
    int64_t compacted;
    int64_t key_revision; /* 0 if nobody has compacted yet */
    int64_t current;
} agreement;

typedef struct decimal {
    char text[sizeof "-9223372036854775808"];
} decimal;

/* 0 for a value that cannot be true, such as one that was copied from another etcd. */
static int64_t parse_revision(bytes value, int64_t written_at) {
    decimal number = {0};
    int64_t revision = 0;
    if (value.length < sizeof number.text)
        memcpy(number.text, value.data, value.length);
    return text_to_int64(number.text, &revision) && revision < written_at ? revision : 0;
}

void etcd_note_compaction(etcd_store *self, bytes value, int64_t written_at) {
    raise_to(&self->compacted_revision, parse_revision(value, written_at));
}

static lw_error *read_agreement(agreement *out, etcd_store *self) {
    etcd_call call = {0};
    etcd_answer answer = {0};
    lw_error *err = etcd_run_range(&answer, &call, self, &(etcd_range){bytes_of(COMPACTION_KEY)});
    *out = (agreement){.current = answer.revision};
    etcd_pair pair;
    if (!err && etcd_next_pair(&pair, &call.answer)) {
        out->key_revision = pair.revision;
        out->compacted = parse_revision(pair.value, pair.revision);
    }
    raise_to(&self->compacted_revision, out->compacted);
    etcd_call_free(&call);
    return err;
}

/* Whoever compacts by hand tells nobody, so this bisects for the first revision that can be read.
 */
lw_error *etcd_learn_compaction(etcd_store *self) {
    agreement last;
    lw_error *err = read_agreement(&last, self);
    int64_t known = self->compacted_revision;
    int64_t low = known > 1 ? known : 1;
    int64_t high = last.current;
    for (int64_t guess = low; !err && low < high; guess = low + ((high - low) / 2)) {
        err = etcd_probe(&(int64_t){0}, self, guess, false);
        if (lw_error_is(err, LW_ERROR_EXPIRED)) {
            low = guess + 1;
            raise_to(&self->compacted_revision, low);
        } else {
            high = guess;
        }
        err = lw_error_ignore(err, LW_ERROR_EXPIRED);
    }
    return err;
}

static lw_error *announce(etcd_store *self, const agreement *last, int64_t revision) {
    decimal number;
    snprintf(number.text, sizeof number.text, "%" PRId64, revision);
    const etcd_swap swap = {bytes_of(COMPACTION_KEY), bytes_of(number.text), last->key_revision};
    lw_error *err = etcd_run_swap(NULL, self, &swap);
    if (strstr(lw_error_message(err), "database space exceeded")) { /* compaction is the cure */
        lw_error_free(err);
        err = NULL;
    }
    if (!err)
        raise_to(&self->compacted_revision, revision);
    return err;
}

static lw_error *discard_history(etcd_store *self, int64_t revision) {
    etcd_call call = {.method = ETCD_COMPACT};
    etcd_write_compact(&call.request, revision);
    lw_error *err = etcd_call_run(&call, &self->link);
    etcd_call_free(&call);
    return lw_error_ignore(err, LW_ERROR_EXPIRED);
}

lw_error *etcd_compact(store *base, int64_t revision) {
    etcd_store *self = etcd_of(base);
    lw_error *err = NULL;
    do {
        lw_error_free(err);
        agreement last;
        err = read_agreement(&last, self);
        if (!err && revision > last.current)
            err = store_future_error(revision, last.current);
        if (!err && revision > last.compacted)
            err = announce(self, &last, revision);
    } while (lw_error_is(err, LW_ERROR_CONFLICT));
    return err || revision < 1 ? err : discard_history(self, revision);
}

/* To the revision of one round ago, unless another server has compacted since. */
static lw_error *compact_to_last_round(etcd_store *self, const agreement *then) {
    /* The last announcement is itself a revision, but no reason for another. */
    bool has_history = then->current > then->compacted + 1;
    if (!has_history)
        return NULL;
    lw_error *err = announce(self, then, then->current);
    if (!err)
        err = discard_history(self, then->current);
    if (!err)
        log_debug("compacted etcd", LOG_NUMBER("revision", then->current));
    return lw_error_ignore(err, LW_ERROR_CONFLICT);
}

void etcd_keep_compacting(etcd_store *self) {
    int64_t round_ms = self->link.options.history_age_ms;
    agreement then = {0};
    uint64_t losses = 0;
    while (round_ms > 0 && !latch_wait_for(&self->closing, round_ms)) {
        /* After a restore, the revision of the last round may be a recent one, or yet to come. */
        lw_error *err = losses == self->losses ? compact_to_last_round(self, &then) : NULL;
        then = (agreement){0};
        losses = self->losses;
        if (!err)
            err = read_agreement(&then, self);
        if (err && !lw_error_is(err, ETCD_ERROR_UNAVAILABLE))
            log_warn("cannot compact etcd", LOG_CAUSE(err));
        lw_error_free(err);
    }
}
