/* What becomes of each pod that is this scheduler's to place. It decides, and others write. It
 * takes no lock.
 *
 *                  fits                  a writer takes it
 *     UNTRIED ──────────────► ASSUMED ─────────────────────► BINDING ──── refused ──► BACKING_OFF
 *      │   ▲                     ▲                              │                    (then UNTRIED)
 *      ▼   │ after a while       │ a change made room           ▼ outcome unknown
 *     REFUSED ───────────────────┘                           IN_DOUBT
 *
 * Every write is conditional on the pod's resourceVersion. So once the cache shows another version,
 * the fate of all that was sent is known, and the pod starts afresh: IDLE if it is bound or no
 * business of ours, and otherwise UNTRIED. Until then an assumed pod keeps its room. A fence is a
 * write that only moves the version on. It settles a pod that is IN_DOUBT.
 *
 * An earlier scheduler may have sent a bind for any pod that was waiting when this one began. Those
 * are INHERITED and get a fence too, and nothing is placed until all of them are settled. */
#pragma once

#include "scheduler/model.h"

typedef struct agenda {
    model cluster;
    const char *scheduler_name;
    size_t stage_counts[STAGE_COUNT];

    /* The priority queue, of classes by signature. Those of equal priority take turns. */
    lw_queue *turns;
    TAILQ_HEAD(, pod_class) parked; /* the classes that fit nowhere */
    int64_t reviewed_at;            /* when they were last asked whether to try again */

    lw_queue *writes; /* the keys of pods for agenda_begin_write() */
} agenda;

/* It is to be destroyed even after an error. After any later error, it is fit for nothing else. */
lw_error *agenda_init(agenda *self, const char *scheduler_name);
void agenda_destroy(agenda *self);

/* `object` is NULL once deleted. `is_initial` is as for lw_change_is_initial(). */
lw_error *agenda_note_pod(agenda *self, const char *key, const lw_object *object, bool is_initial);
lw_error *agenda_note_node(agenda *self, const char *name, const lw_object *object);
lw_error *agenda_note_volumes(agenda *self);

/* False while turns must wait for writes. */
bool agenda_may_take_turn(const agenda *self);

/* Works on a key from `turns`, and places at most one pod. */
lw_error *agenda_take_turn(agenda *self, const char *key);

typedef enum pod_write_kind {
    WRITE_NOTHING,
    WRITE_BINDING,
    WRITE_REFUSAL,
    WRITE_FENCE,
} pod_write_kind;

/* It holds its own references, so it needs no lock. */
typedef struct pod_write {
    pod_write_kind kind;
    const char *key;
    lw_object *pod;
    lw_object *needs;
    lw_object *text; /* the node's name, or the refusal */
} pod_write;

/* Says what is due for a key from `writes`. `*out` is to be released even after an error. */
lw_error *agenda_begin_write(pod_write *out, agenda *self, const char *key);

/* `outcome` is borrowed. */
lw_error *agenda_end_write(agenda *self, const pod_write *write, const lw_error *outcome);

void pod_write_release(pod_write *self);
