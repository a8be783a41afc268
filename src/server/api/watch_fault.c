#include "api/watch_fault.h"

static void let_go(timer *hold) {
    watch_fault *self = CONTAINER_OF(hold, watch_fault, hold);
    timer_cancel(hold);
    self->held_by = 0;
    exchange_resume(self->exchange);
}

static fault_type roll(watch_fault *self, fault_moment moment, int64_t added_id) {
    const fault_occasion occasion = {moment, &self->entry.interest, added_id,
                                     .has_had_events = self->entry.sent > 0};
    fault_strike strike = injector_roll(self->injector, &occasion);
    if (strike.type == FAULT_DELAY || strike.type == FAULT_SILENCE) {
        self->held_by = strike.id;
        timer_set(&self->hold, strike.hold_ms > 0 ? strike.hold_ms : 0, let_go);
    } else if (strike.type) {
        self->ending = strike.type;
    }
    return strike.type;
}

void watch_fault_open(watch_fault *self) {
    roll(self, MOMENT_WATCH_OPENED, 0);
}

void watch_fault_close(watch_fault *self) {
    timer_cancel(&self->hold);
}

void watch_fault_roll(watch_fault *self, const watch_event *event, int64_t newest) {
    if (record_revision(event->record) > self->delayed_through &&
        roll(self, MOMENT_EVENT, 0) == FAULT_DELAY)
        self->delayed_through = newest;
}

static void announce(roster_entry *entry, void *id) {
    watch_fault *self = CONTAINER_OF(entry, watch_fault, entry);
    if (!self->ending && roll(self, MOMENT_FAULT_ADDED, *(int64_t *)id))
        exchange_resume(self->exchange);
}

static void lift(roster_entry *entry, void *id) {
    watch_fault *self = CONTAINER_OF(entry, watch_fault, entry);
    if (self->held_by && (*(int64_t *)id == EVERY_FAULT || *(int64_t *)id == self->held_by))
        let_go(&self->hold);
}

void watch_faults_announce(roster *watches, int64_t id) {
    roster_visit(watches, announce, &id);
}

void watch_faults_lift(roster *watches, int64_t id) {
    roster_visit(watches, lift, &id);
}
