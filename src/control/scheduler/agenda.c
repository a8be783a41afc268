#include "scheduler/agenda.h"

#include "scheduler/select.h"
#include "support.h"

/* Keys of `turns` that are no class's signature. */
#define REVIEW_KEY "review"
#define REFRESH_KEY "refresh"

enum {
    /* Placing runs no further ahead of the writers than this, so that its choices stay fresh and an
     * urgent pod does not queue behind thousands. */
    MOST_UNSENT_BINDINGS = 128,

    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 10 * 1000,

    /* A change that does not help can still outdate a refusal. Saying it anew costs a write a pod,
     * so the more pods wait, the longer it is put off. */
    REFRESH_AFTER_POD_CHANGE_MS = 60 * 1000,
    REFRESH_AFTER_OTHER_CHANGE_MS = 200,
    REFRESH_MS_PER_POD = 20,

    REFUSAL_PRIORITY = 0,
    PLACEMENT_PRIORITY = 1,

    FIRST_CLIENT_ERROR = 400,
    FIRST_SERVER_ERROR = 500,
};

lw_error *agenda_init(agenda *self, const char *scheduler_name) {
    *self = (agenda){.scheduler_name = scheduler_name};
    model_init(&self->cluster);
    TAILQ_INIT(&self->parked);
    const lw_queue_options retries = {.size = sizeof retries,
                                      .first_retry_ms = FIRST_RETRY_MS,
                                      .longest_retry_ms = LONGEST_RETRY_MS};
    lw_error *err = lw_queue_new(&self->turns, NULL);
    return err ? err : lw_queue_new(&self->writes, &retries);
}

void agenda_destroy(agenda *self) {
    model_destroy(&self->cluster);
    lw_queue_free(self->turns);
    lw_queue_free(self->writes);
}

/* Stages */

static model_pod *first_in_line(const pod_class *class) {
    return TAILQ_EMPTY(&class->refused) ? TAILQ_FIRST(&class->untried)
                                        : TAILQ_FIRST(&class->refused);
}

static struct pod_line *line_of(const model_pod *pod) {
    if (pod->stage == STAGE_UNTRIED)
        return &pod->class->untried;
    return pod->stage == STAGE_REFUSED ? &pod->class->refused : NULL;
}

static void unpark(agenda *self, pod_class *class) {
    if (class->is_parked)
        TAILQ_REMOVE(&self->parked, class, in_parked);
    class->is_parked = false;
}

static void set_stage(agenda *self, model_pod *pod, pod_stage stage) {
    struct pod_line *line = line_of(pod);
    if (line)
        TAILQ_REMOVE(line, pod, in_line);
    self->stage_counts[pod->stage] -= pod->stage != STAGE_IDLE;
    pod->stage = stage;
    self->stage_counts[pod->stage] += pod->stage != STAGE_IDLE;
    line = line_of(pod);
    if (line)
        TAILQ_INSERT_TAIL(line, pod, in_line);
    if (!first_in_line(pod->class))
        unpark(self, pod->class);
}

static lw_error *give_turn(agenda *self, pod_class *class) {
    unpark(self, class);
    return lw_queue_add_with_priority(self->turns, class->signature, class->priority);
}

static lw_error *line_up(agenda *self, model_pod *pod) {
    set_stage(self, pod, STAGE_UNTRIED);
    return give_turn(self, pod->class);
}

static lw_error *ask_for_write(agenda *self, model_pod *pod, pod_stage stage) {
    set_stage(self, pod, stage);
    return lw_queue_add_with_priority(
        self->writes, pod->key, stage == STAGE_REFUSED ? REFUSAL_PRIORITY : PLACEMENT_PRIORITY);
}

/* Changes */

/* Follows a change of the model. `before` is what its `eased_at` was. */
static lw_error *plan_review(agenda *self, int64_t before, int64_t refresh_ms) {
    if (self->cluster.eased_at == before || self->stage_counts[STAGE_REFUSED] == 0)
        return NULL;
    refresh_ms += REFRESH_MS_PER_POD * (int64_t)self->stage_counts[STAGE_REFUSED];
    lw_error *err = lw_queue_add_with_priority(self->turns, REVIEW_KEY, INT32_MAX);
    return err ? err : lw_queue_add_after(self->turns, REFRESH_KEY, refresh_ms);
}

static bool is_ours_to_place(const agenda *self, const lw_object *pod) {
    return !*lw_object_string(pod, "/spec/nodeName", "") && !lw_object_is_being_deleted(pod) &&
           !lw_object_has(pod, "/spec/schedulingGates/0") &&
           same_text(lw_object_string(pod, "/spec/schedulerName", ""), self->scheduler_name);
}

static bool shows_refusal(const lw_object *pod, const lw_object *refusal) {
    const lw_object *condition = lw_object_condition(pod, "PodScheduled");
    return refusal && lw_object_equal(lw_object_get(condition, "/message"), refusal) &&
           same_text(lw_object_string(condition, "/status", ""), "False") &&
           same_text(lw_object_string(condition, "/reason", ""), "Unschedulable");
}

static bool agree_on(const char *pointer, const model_pod *known, const lw_object *object) {
    return lw_object_equal(lw_object_get(known->object, pointer), lw_object_get(object, pointer));
}

/* Such a pod keeps its place in line, and costs no search. */
static bool is_waiting_as_before(const model_pod *known, const lw_object *object) {
    return line_of(known) && agree_on("/spec", known, object) &&
           agree_on("/metadata/labels", known, object) && !lw_object_is_being_deleted(object);
}

static lw_error *update_pod(agenda *self, model_pod *pod, const char *key, const lw_object *object,
                            bool is_initial) {
    if (pod && agree_on("/metadata/resourceVersion", pod, object))
        return NULL;
    if (pod && is_waiting_as_before(pod, object)) {
        lw_object_unref(pod->object);
        pod->object = lw_object_ref(object);
        bool is_due = pod->stage == STAGE_REFUSED && !shows_refusal(object, pod->refusal);
        return is_due ? lw_queue_add(self->writes, key) : NULL;
    }

    if (pod)
        set_stage(self, pod, STAGE_IDLE);
    lw_error *err = model_set_pod(&pod, &self->cluster, key, object);
    if (err || !is_ours_to_place(self, object))
        return err;
    return is_initial ? ask_for_write(self, pod, STAGE_INHERITED) : line_up(self, pod);
}

lw_error *agenda_note_pod(agenda *self, const char *key, const lw_object *object, bool is_initial) {
    int64_t before = self->cluster.eased_at;
    bool is_gone = !object || pod_has_ended(object);
    model_pod *pod = name_tree_find(&self->cluster.pods, key);
    if (pod && (is_gone || !agree_on("/metadata/uid", pod, object))) {
        set_stage(self, pod, STAGE_IDLE);
        model_remove_pod(&self->cluster, pod);
        lw_queue_forget(self->writes, key);
        pod = NULL;
    }
    lw_error *err = is_gone ? NULL : update_pod(self, pod, key, object, is_initial);
    return err ? err : plan_review(self, before, REFRESH_AFTER_POD_CHANGE_MS);
}

lw_error *agenda_note_node(agenda *self, const char *name, const lw_object *object) {
    int64_t before = self->cluster.eased_at;
    lw_error *err = model_set_node(&self->cluster, name, object);
    return err ? err : plan_review(self, before, REFRESH_AFTER_OTHER_CHANGE_MS);
}

lw_error *agenda_note_volumes(agenda *self) {
    int64_t before = self->cluster.eased_at;
    self->cluster.volumes_changed_at = model_note_easing(&self->cluster);
    return plan_review(self, before, REFRESH_AFTER_OTHER_CHANGE_MS);
}

/* Turns */

bool agenda_may_take_turn(const agenda *self) {
    return self->stage_counts[STAGE_INHERITED] == 0 &&
           self->stage_counts[STAGE_ASSUMED] < MOST_UNSENT_BINDINGS;
}

/* Gives a turn to each parked class that a change could help, and tells the highest priority. */
static lw_error *review_parked(int32_t *highest, agenda *self) {
    *highest = INT32_MIN;
    if (self->reviewed_at >= self->cluster.eased_at)
        return NULL;
    self->reviewed_at = self->cluster.now;
    lw_error *err = NULL;
    for (pod_class *class = TAILQ_FIRST(&self->parked), *next; !err && class; class = next) {
        next = TAILQ_NEXT(class, in_parked);
        if (!select_is_worth_retrying(&self->cluster, class)) {
            class->refused_at = self->cluster.now;
            continue;
        }
        *highest = class->priority > *highest ? class->priority : *highest;
        err = give_turn(self, class);
    }
    return err;
}

static lw_error *refresh_refusals(agenda *self) {
    lw_error *err = NULL;
    pod_class *class = NULL;
    LIST_FOREACH(class, &self->cluster.all_classes, in_model) {
        if (err || TAILQ_EMPTY(&class->refused))
            continue;
        const model_pod *first_untried = TAILQ_FIRST(&class->untried);
        const model_pod *first_refused = TAILQ_FIRST(&class->refused);
        while (!TAILQ_EMPTY(&class->refused))
            set_stage(self, TAILQ_FIRST(&class->refused), STAGE_UNTRIED);
        /* Those that were untried already are younger, so they go to the back. */
        while (first_untried && TAILQ_FIRST(&class->untried) != first_refused)
            set_stage(self, TAILQ_FIRST(&class->untried), STAGE_UNTRIED);
        err = give_turn(self, class);
    }
    return err;
}

/* One refusal serves all the pods of a class that have none yet. */
static lw_error *park(agenda *self, pod_class *class, const lw_object *refusal) {
    lw_error *err = NULL;
    for (model_pod *pod; !err && (pod = TAILQ_FIRST(&class->untried));) {
        lw_object_unref(pod->refusal);
        pod->refusal = lw_object_ref(refusal);
        if (shows_refusal(pod->object, refusal))
            set_stage(self, pod, STAGE_REFUSED);
        else
            err = ask_for_write(self, pod, STAGE_REFUSED);
    }
    class->refused_at = self->cluster.now;
    class->is_parked = true;
    TAILQ_INSERT_TAIL(&self->parked, class, in_parked);
    return err;
}

static lw_error *assume(agenda *self, model_pod *pod, model_node *node) {
    int64_t before = self->cluster.eased_at;
    pod->class->refused_at = 0;
    model_place(&self->cluster, pod, node);
    lw_error *err = ask_for_write(self, pod, STAGE_ASSUMED);
    if (!err && first_in_line(pod->class))
        err = give_turn(self, pod->class);
    return err ? err : plan_review(self, before, REFRESH_AFTER_POD_CHANGE_MS);
}

static lw_error *try_class(agenda *self, pod_class *class) {
    bool needs_refusal = !TAILQ_EMPTY(&class->untried);
    model_node *node = NULL;
    lw_object *refusal = NULL;
    lw_error *err = NULL;
    /* Of many classes that were woken for one vacancy, only the first need search. */
    if (needs_refusal || select_is_worth_retrying(&self->cluster, class))
        err = select_node(&node, needs_refusal ? &refusal : NULL, &self->cluster, class);
    if (!err)
        err = node ? assume(self, first_in_line(class), node) : park(self, class, refusal);
    lw_object_unref(refusal);
    return err;
}

lw_error *agenda_take_turn(agenda *self, const char *key) {
    int32_t highest_woken = 0;
    lw_error *err = review_parked(&highest_woken, self);
    if (!err && same_text(key, REFRESH_KEY))
        return refresh_refusals(self);
    pod_class *class = name_tree_find(&self->cluster.classes, key);
    if (err || !class || class->is_parked || !first_in_line(class))
        return err;
    return highest_woken > class->priority ? give_turn(self, class) : try_class(self, class);
}

/* Writes */

lw_error *agenda_begin_write(pod_write *out, agenda *self, const char *key) {
    *out = (pod_write){.key = key};
    model_pod *pod = name_tree_find(&self->cluster.pods, key);
    if (!pod)
        return NULL;
    out->pod = lw_object_ref(pod->object);
    out->needs = lw_object_ref(pod->class->needs);
    switch (pod->stage) {
    case STAGE_ASSUMED:
        set_stage(self, pod, STAGE_BINDING);
        out->kind = WRITE_BINDING;
        return lw_object_build(&out->text, "%s", pod->node->name);
    case STAGE_REFUSED:
        out->kind = shows_refusal(pod->object, pod->refusal) ? WRITE_NOTHING : WRITE_REFUSAL;
        out->text = lw_object_ref(pod->refusal);
        return NULL;
    case STAGE_IN_DOUBT:
    case STAGE_INHERITED:
        out->kind = WRITE_FENCE;
        return NULL;
    case STAGE_BACKING_OFF:
        return line_up(self, pod);
    default:
        return NULL;
    }
}

/* The server understood, and will say the same again. */
static bool is_final(const lw_error *err) {
    return lw_error_code(err) >= FIRST_CLIENT_ERROR && lw_error_code(err) < FIRST_SERVER_ERROR &&
           !lw_error_is(err, LW_ERROR_CONFLICT) && !lw_error_is(err, LW_ERROR_NOT_FOUND) &&
           !lw_error_is(err, LW_ERROR_TOO_MANY_REQUESTS) &&
           !lw_error_is(err, LW_ERROR_UNAUTHORIZED);
}

/* After a conflict a newer version is on its way, and the pod keeps its room until then. One pod
 * that cannot be fenced must not hold up all others for ever. */
static lw_error *note_failure(agenda *self, model_pod *pod, const lw_error *outcome) {
    int64_t before = self->cluster.eased_at;
    bool keeps_room =
        lw_error_outcome_is_unknown(outcome) || lw_error_is(outcome, LW_ERROR_CONFLICT);
    if (pod->stage == STAGE_BINDING && keeps_room) {
        set_stage(self, pod, STAGE_IN_DOUBT);
    } else if (pod->stage == STAGE_BINDING ||
               (pod->stage == STAGE_INHERITED && is_final(outcome))) {
        set_stage(self, pod, STAGE_BACKING_OFF);
        model_place(&self->cluster, pod, NULL);
    }
    lw_queue_retry(self->writes, pod->key);
    return plan_review(self, before, REFRESH_AFTER_POD_CHANGE_MS);
}

lw_error *agenda_end_write(agenda *self, const pod_write *write, const lw_error *outcome) {
    lw_error *err = NULL;
    model_pod *pod = outcome ? name_tree_find(&self->cluster.pods, write->key) : NULL;
    if (pod && pod->object == write->pod)
        err = note_failure(self, pod, outcome);
    else if (!outcome && write->kind == WRITE_BINDING)
        lw_queue_forget(self->writes, write->key);
    return err;
}

void pod_write_release(pod_write *self) {
    lw_object_unref(self->text);
    lw_object_unref(self->needs);
    lw_object_unref(self->pod);
}
