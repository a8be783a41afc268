#include "nodes/stage.h"

#include "support.h"

enum {
    EXIT_KILLED = 137,
    EXIT_TERMINATED = 143,
    MOST_BACKOFF_DOUBLINGS = 8, /* about four minutes */
    LONGEST_GRACE_SECONDS = 100 * 1000 * 1000,
};

static int64_t earlier_of(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* A time in a status is cut to the second, so one more is added: a delay never falls short. */
static int64_t end_of_delay(int64_t since_ms, int64_t delay_ms) {
    return delay_ms > 0 ? since_ms + delay_ms + MILLISECONDS_PER_SECOND : 0;
}

/* Whether `time_ms` is still to come. If so, the stage is looked at again by then. */
static bool waits_for(stage *self, int64_t time_ms) {
    if (time_ms <= self->now_ms)
        return false;
    self->next_ms = earlier_of(self->next_ms, time_ms);
    return true;
}

static stage ended(int64_t now_ms, int exit_code, const char *reason, const char *message) {
    return (stage){
        .type = STAGE_ENDED,
        .now_ms = now_ms,
        .next_ms = LW_FOREVER,
        .exit_code = exit_code,
        .reason = reason,
        .message = message,
    };
}

/* A pod without a controller ends whatever its policy says, since that is what its user asked for.
 * One with a controller must not, or a failing template would be replaced without end. */
static bool is_restarted(const lw_object *pod, int exit_code) {
    const char *policy = lw_object_string(pod, "/spec/restartPolicy", "Always");
    return lw_object_controller(pod) &&
           (same_text(policy, "Always") || (same_text(policy, "OnFailure") && exit_code != 0));
}

static stage after_exit(stage self, const lw_object *pod, int exit_code) {
    if (!is_restarted(pod, exit_code))
        return ended(self.now_ms, exit_code, NULL, NULL);

    const lw_object *first = lw_object_get(pod, "/status/containerStatuses/0");
    int64_t restarts = lw_object_integer(first, "/restartCount", 0);
    int64_t doublings = restarts > 0 ? earlier_of(restarts - 1, MOST_BACKOFF_DOUBLINGS) : 0;
    int64_t crashed_ms = lw_object_has(first, "/state/waiting")
                             ? lw_object_time_ms(first, "/lastState/terminated/finishedAt", 0)
                             : 0;
    self.type = STAGE_CRASHING;
    self.exit_code = exit_code;
    self.crashes_again = !waits_for(&self, crashed_ms + (MILLISECONDS_PER_SECOND << doublings));
    return self;
}

stage stage_of_pod(const lw_object *pod, const behaviour *wanted, int64_t now_ms) {
    stage self = {.type = STAGE_STARTING, .now_ms = now_ms, .next_ms = LW_FOREVER};
    int64_t accepted_ms = lw_object_time_ms(pod, "/status/startTime", now_ms);
    int64_t deadline_ms =
        lw_object_integer(pod, "/spec/activeDeadlineSeconds", 0) * MILLISECONDS_PER_SECOND;
    if (deadline_ms > 0 && !waits_for(&self, end_of_delay(accepted_ms, deadline_ms)))
        return ended(now_ms, EXIT_KILLED, "DeadlineExceeded",
                     "The pod was on its node for longer than its activeDeadlineSeconds");

    bool has_started = same_text(lw_object_string(pod, "/status/phase", ""), "Running");
    if (!has_started && waits_for(&self, end_of_delay(accepted_ms, wanted->start_ms)))
        return self;

    const lw_object *sandbox = lw_object_condition(pod, "PodReadyToStartContainers");
    int64_t started_ms =
        has_started ? lw_object_time_ms(sandbox, "/lastTransitionTime", now_ms) : now_ms;
    bool is_early = waits_for(&self, end_of_delay(started_ms, wanted->after_ms));
    pod_outcome outcome = is_early ? OUTCOME_RUNNING : wanted->outcome;
    if (outcome == OUTCOME_EVICTED)
        return ended(now_ms, EXIT_KILLED, "Evicted",
                     "The annotation " BEHAVIOUR_ANNOTATION " asked for an eviction");
    if (outcome == OUTCOME_SUCCEEDED || outcome == OUTCOME_FAILED)
        return after_exit(self, pod, outcome == OUTCOME_FAILED ? wanted->exit_code : 0);
    self.type = STAGE_RUNNING;
    self.is_ready = outcome == OUTCOME_RUNNING;
    return self;
}

int64_t stage_stop_time_ms(const lw_object *pod, const behaviour *wanted) {
    int64_t grace_seconds = lw_object_integer(pod, "/metadata/deletionGracePeriodSeconds", 0);
    if (grace_seconds <= 0 || pod_has_ended(pod))
        return 0;
    int64_t grace_ms = earlier_of(grace_seconds, LONGEST_GRACE_SECONDS) * MILLISECONDS_PER_SECOND;
    int64_t due_ms = lw_object_time_ms(pod, "/metadata/deletionTimestamp", 0);
    return earlier_of(end_of_delay(due_ms - grace_ms, wanted->stop_ms), due_ms);
}

stage stage_stopped(int64_t now_ms) {
    return ended(now_ms, EXIT_TERMINATED, NULL, NULL);
}
