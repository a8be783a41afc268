/* Each change must follow from the one before it. */
#include "internal.h"

static const content *content_of(const change *change) {
    return &change->seen.state->content;
}

static bool exists(const change *change) {
    return change && !change->seen.is_deletion;
}

/* Whether that write may have happened although no change shows it. */
static bool may_be_unseen(const checker *self, int32_t number, int key) {
    const observed_write *write = observed_write_numbered(self->observed, number);
    return write && write->key == key && write->outcome == OUTCOME_UNKNOWN &&
           !self->by_write[number];
}

static bool may_be_gone(const change *before) {
    return !exists(before) || before->deletable_at != NEVER;
}

/* The server reads, changes and writes back, and must lose no other writer's mark in that. */
static bool patch_follows(const checker *self, const change *before, const change *after) {
    const content *new = content_of(after);
    if (may_be_unseen(self, new->birth, after->key) && may_be_gone(before) &&
        (!before || content_of(before)->birth != new->birth))
        return true;
    if (!exists(before) || before->deletion)
        return false;

    const content *old = content_of(before);
    for (int writer = 0; writer < WRITER_COUNT; writer++) {
        if (writer != after->write->writer && new->marks[writer] != old->marks[writer] &&
            !may_be_unseen(self, new->marks[writer], after->key))
            return false;
    }
    return new->birth == old->birth &&
           (new->is_selected == old->is_selected || before->replaceable_at != NEVER);
}

static bool follows(const checker *self, const change *before, const change *after) {
    if (after->seen.is_deletion)
        return exists(before) && before->deletable_at != NEVER &&
               content_equal(content_of(before), content_of(after));
    if (after->write->verb == VERB_CREATE)
        return may_be_gone(before);
    if (after->write->verb == VERB_UPDATE)
        return exists(before) && before->version == after->write->base && !before->deletion;
    return patch_follows(self, before, after);
}

static bool check_succession(checker *self, const change *after) {
    const change *before = after->previous;
    if (follows(self, before, after))
        return true;
    evidence_of(self, before && !before->is_confirmed ? PROMISE_DURABLE : PROMISE_NO_LOST_UPDATE);
    if (before)
        evidence_change(self, before);
    if (before && before->deletion)
        evidence_write(self, before->deletion);
    evidence_change(self, after);
    return evidence_fact(self, before ? "the last cannot follow from the first"
                                      : "nothing had created the object");
}

static bool check_real_time(checker *self, const change *made) {
    const change *known = made->write ? timeline_known_before(self, made->write->call.began) : NULL;
    if (!known || known->version < made->version)
        return true;
    evidence_of(self, PROMISE_ONE_HISTORY);
    if (known != made)
        evidence_change(self, known);
    evidence_change(self, made);
    return evidence_fact(self, known != made ? "the later write has the earlier version"
                                             : "a client had seen that before it was sent");
}

static bool check_answer(checker *self, const observed_write *write, const change *made) {
    if (write->outcome != OUTCOME_ACKNOWLEDGED || write->verb == VERB_DELETE ||
        (made && made->version == write->result.version))
        return true;
    evidence_of(self, PROMISE_DURABLE);
    evidence_write(self, write);
    return evidence_fact(self, "the object in that answer does not hold the write");
}

bool verify_writes(checker *self) {
    for (size_t i = 0; i < self->observed->writes.count; i++) {
        if (!check_answer(self, &self->observed->writes.items[i], self->by_write[i + 1]))
            return false;
    }
    ARRAY_EACH(const change, each, self->changes) {
        if (!check_succession(self, each) || !check_real_time(self, each))
            return false;
    }
    return true;
}
