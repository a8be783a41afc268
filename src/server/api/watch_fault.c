#include "api/watch_fault.h"

#include "clock.h"

static void let_go(timer *alarm) {
    watch_fault *self = CONTAINER_OF(alarm, watch_fault, hold);
    timer_cancel(alarm);
    self->held_by = 0;
    exchange_resume(self->exchange);
}

/* Of two holds, the one that ends later counts. */
static void hold(watch_fault *self, fault_strike strike) {
    int64_t ends_ms = clock_monotonic_ms() + strike.hold_ms;
    if (self->held_by && ends_ms <= self->hold_ends_ms)
        return;
    self->held_by = strike.id;
    self->hold_ends_ms = ends_ms;
    timer_set(&self->hold, strike.hold_ms, let_go);
}

static fault_type roll(watch_fault *self, fault_moment moment, int64_t added_id) {
    const fault_occasion occasion = {moment, &self->entry->interest, added_id,
                                     .has_had_events = self->entry->sent > 0};
    fault_strike strike = injector_roll(self->injector, &occasion);
    if (strike.type == FAULT_DELAY || strike.type == FAULT_SILENCE)
        hold(self, strike);
    else if (strike.type)
        self->ending = strike.type;
    return strike.type;
}

void watch_fault_open(watch_fault *self) {
    roll(self, MOMENT_WATCH_OPENED, 0);
}

void watch_fault_close(watch_fault *self) {
    timer_cancel(&self->hold);
}

void watch_fault_roll(watch_fault *self, const watch_event *event, int64_t newest) {
    int64_t revision = record_revision(event->record);
    if (revision <= self->rolled_through)
        return;
    /* The events behind a delayed one wait with it, and not again. */
    bool is_delayed = roll(self, MOMENT_EVENT, 0) == FAULT_DELAY;
    self->rolled_through = is_delayed && newest > revision ? newest : revision;
}

void watch_fault_meet(watch_fault *self, int64_t id) {
    /* One that has only just opened may have met the fault already. */
    bool has_met = self->ending || self->held_by == id;
    if (!has_met && roll(self, MOMENT_FAULT_ADDED, id))
        exchange_resume(self->exchange);
}

void watch_fault_lift(watch_fault *self, int64_t id) {
    if (self->held_by && (id == EVERY_FAULT || id == self->held_by))
        let_go(&self->hold);
}
