#include "nodes/pod_status.h"

#include "support.h"

#include <listwatch/draft.h>
#include <stdio.h>

enum {
    POINTER_SIZE = 80,
    TEXT_SIZE = 512,
};

typedef enum container_role {
    ROLE_MAIN,
    ROLE_INIT,
    ROLE_SIDECAR,
    ROLE_EPHEMERAL,
} container_role;

typedef struct writer {
    lw_draft *draft;
    const lw_object *pod;
    const stage *at;
    lw_error *err; /* the first */
} writer;

/* Appends `item` to the list of the status, and takes it. */
static void append(writer *self, const char *list, lw_draft *item) {
    char pointer[POINTER_SIZE];
    snprintf(pointer, sizeof pointer, "%s/-", list);
    lw_object *finished = NULL;
    lw_error *err = lw_draft_finish(&finished, item);
    if (!err)
        lw_draft_set(self->draft, pointer, "%o", finished);
    self->err = first_error(self->err, err);
    lw_object_unref(finished);
}

static bool has_started(const writer *self) {
    return self->at->type != STAGE_STARTING;
}

/* Containers. `old` is the container's status so far, or NULL. */

static void set_exit(lw_draft *status, const char *pointer, const lw_object *old, int exit_code,
                     int64_t now_ms) {
    lw_draft_set(status, pointer,
                 "{terminated: {exitCode: %d, reason: %s, startedAt: %t, finishedAt: %t}}",
                 exit_code, exit_code == 0 ? "Completed" : "Error",
                 lw_object_time_ms(old, "/state/running/startedAt", now_ms), now_ms);
}

static void note_restart(lw_draft *status, const lw_object *old, int exit_code, int64_t now_ms) {
    set_exit(status, "/lastState", old, exit_code, now_ms);
    lw_draft_set(status, "/restartCount", "%I", lw_object_integer(old, "/restartCount", 0) + 1);
}

static void set_running(lw_draft *status, const lw_object *old, const lw_object *container,
                        int64_t now_ms) {
    if (lw_object_has(old, "/state/running")) {
        if (lw_object_equal(lw_object_get(old, "/image"), lw_object_get(container, "/image")))
            return;
        note_restart(status, old, 0, now_ms);
    }
    lw_draft_set(status, "/state", "{running: {startedAt: %t}}", now_ms);
}

/* Only the main containers follow the annotation. */
static stage stage_of_container(const stage *pod_stage, container_role role) {
    stage own = *pod_stage;
    if (role == ROLE_MAIN || own.type == STAGE_STARTING)
        return own;
    own.type = role == ROLE_INIT || own.type == STAGE_ENDED ? STAGE_ENDED : STAGE_RUNNING;
    own.exit_code = 0;
    own.is_ready = role != ROLE_EPHEMERAL;
    return own;
}

static void set_state(lw_draft *status, const writer *self, const stage *own,
                      const lw_object *container, const lw_object *old) {
    bool has_init = lw_object_has(self->pod, "/spec/initContainers/0");
    switch (own->type) {
    case STAGE_STARTING:
        lw_draft_set(status, "/state", "{waiting: {reason: %s}}",
                     has_init ? "PodInitializing" : "ContainerCreating");
        break;
    case STAGE_RUNNING:
        set_running(status, old, container, own->now_ms);
        break;
    case STAGE_CRASHING:
        if (own->crashes_again)
            note_restart(status, old, own->exit_code, own->now_ms);
        lw_draft_set(status, "/state", "{waiting: {reason: 'CrashLoopBackOff'}}");
        break;
    case STAGE_ENDED:
        if (!lw_object_has(old, "/state/terminated"))
            set_exit(status, "/state", old, own->exit_code, own->now_ms);
        break;
    }
}

static void add_container(writer *self, const char *list, container_role role,
                          const lw_object *container, const lw_object *old) {
    const stage own = stage_of_container(self->at, role);
    const char *name = lw_object_string(container, "/name", "");
    const char *image = lw_object_string(container, "/image", "");
    bool is_running = own.type == STAGE_RUNNING;
    bool is_ready = role == ROLE_INIT ? has_started(self) : is_running && own.is_ready;

    lw_draft *status = lw_draft_new(old);
    if (!old)
        lw_draft_merge(status, "{restartCount: 0, lastState: {}}");
    lw_draft_merge(status, "{name: %s, image: %s, imageID: %s, ready: %b, started: %b}", name,
                   image, has_started(self) ? image : "", is_ready, is_running);
    set_state(status, self, &own, container, old);
    if (has_started(self)) {
        char id[TEXT_SIZE];
        snprintf(id, sizeof id, "simulated://%s-%s", lw_object_uid(self->pod), name);
        lw_draft_set(status, "/containerID", "%s", id);
    }

    /* These say that a resize is done. Without them, the server refuses to begin one. */
    const lw_object *resources = lw_object_get(container, "/resources");
    if (has_started(self) && resources)
        lw_draft_set(status, "/resources", "%o", resources);
    if (lw_object_has(resources, "/requests"))
        lw_draft_set(status, "/allocatedResources", "%o", lw_object_get(resources, "/requests"));
    append(self, list, status);
}

static const lw_object *find_named(const lw_object *list, const lw_object *name) {
    for (size_t i = 0; i < lw_object_count(list); i++) {
        if (lw_object_equal(lw_object_get(lw_object_item(list, i), "/name"), name))
            return lw_object_item(list, i);
    }
    return NULL;
}

static void set_containers(writer *self, const char *spec, const char *list, container_role role) {
    const lw_object *containers = lw_object_get(self->pod, spec);
    const lw_object *statuses = lw_object_get(lw_object_get(self->pod, "/status"), list);
    if (lw_object_count(containers) > 0)
        lw_draft_set(self->draft, list, "[]");
    for (size_t i = 0; i < lw_object_count(containers); i++) {
        const lw_object *container = lw_object_item(containers, i);
        bool is_sidecar = role == ROLE_INIT &&
                          same_text(lw_object_string(container, "/restartPolicy", ""), "Always");
        add_container(self, list, is_sidecar ? ROLE_SIDECAR : role, container,
                      find_named(statuses, lw_object_get(container, "/name")));
    }
}

/* Conditions. */

/* Replaces the condition where it stands, so those of others are left as they are. */
static void set_condition(writer *self, const char *type, bool holds, const char *reason,
                          const char *message) {
    const lw_object *old = lw_object_condition(self->pod, type);
    const pointer_text in_pod = condition_pointer(self->pod, type);
    const char *status = holds ? "True" : "False";
    int64_t since_ms = self->at->now_ms;
    if (same_text(lw_object_string(old, "/status", ""), status))
        since_ms = lw_object_time_ms(old, "/lastTransitionTime", since_ms);
    lw_draft_set(self->draft, in_pod.text + strlen("/status"),
                 "{type: %s, status: %s, reason: %s, message: %s, lastProbeTime: null,"
                 " lastTransitionTime: %t, observedGeneration: %o}",
                 type, status, holds ? NULL : reason, holds ? NULL : message, since_ms,
                 lw_object_get(self->pod, "/metadata/generation"));
}

static const char *find_closed_gate(const lw_object *pod) {
    const lw_object *gates = lw_object_get(pod, "/spec/readinessGates");
    for (size_t i = 0; i < lw_object_count(gates); i++) {
        const char *type = lw_object_string(lw_object_item(gates, i), "/conditionType", "");
        if (lw_object_condition_status(pod, type) != LW_CONDITION_TRUE)
            return type;
    }
    return NULL;
}

static void set_conditions(writer *self) {
    const stage *at = self->at;
    bool has_ended = at->type == STAGE_ENDED;
    bool are_ready = at->type == STAGE_RUNNING && at->is_ready;
    const char *reason = !has_ended           ? "ContainersNotReady"
                         : at->exit_code == 0 ? "PodCompleted"
                                              : "PodFailed";
    const char *gate = are_ready ? find_closed_gate(self->pod) : NULL;
    char message[TEXT_SIZE];
    snprintf(message, sizeof message, "the readiness gate \"%s\" is not True", gate ? gate : "");

    set_condition(self, "PodReadyToStartContainers", has_started(self) && !has_ended, NULL, NULL);
    set_condition(self, "Initialized",
                  has_started(self) || !lw_object_has(self->pod, "/spec/initContainers/0"),
                  "ContainersNotInitialized", NULL);
    set_condition(self, "Ready", are_ready && !gate, gate ? "ReadinessGatesNotReady" : reason,
                  gate ? message : NULL);
    set_condition(self, "ContainersReady", are_ready, reason, NULL);
    set_condition(self, "PodScheduled", true, NULL, NULL);
}

static const char *phase_at(const stage *at) {
    if (at->type == STAGE_ENDED)
        return at->exit_code == 0 ? "Succeeded" : "Failed";
    return at->type == STAGE_STARTING ? "Pending" : "Running";
}

lw_error *pod_at_stage(lw_object **out, const lw_object *pod, const stage *at, const char *host_ip,
                       const char *pod_ip) {
    *out = NULL;
    const lw_object *old = lw_object_get(pod, "/status");
    writer self = {.draft = lw_draft_new(old), .pod = pod, .at = at};
    lw_draft_merge(self.draft,
                   "{phase: %s, reason: %s, message: %s, startTime: %t, observedGeneration: %o,"
                   " hostIP: %s, hostIPs: [{ip: %s}]}",
                   phase_at(at), at->reason, at->message,
                   lw_object_time_ms(old, "/startTime", at->now_ms),
                   lw_object_get(pod, "/metadata/generation"), host_ip, host_ip);
    if (pod_ip)
        lw_draft_merge(self.draft, "{podIP: %s, podIPs: [{ip: %s}]}", pod_ip, pod_ip);
    set_conditions(&self);
    set_containers(&self, "/spec/initContainers", "/initContainerStatuses", ROLE_INIT);
    set_containers(&self, "/spec/containers", "/containerStatuses", ROLE_MAIN);
    set_containers(&self, "/spec/ephemeralContainers", "/ephemeralContainerStatuses",
                   ROLE_EPHEMERAL);

    lw_object *status = NULL;
    lw_error *err = first_error(self.err, lw_draft_finish(&status, self.draft));
    if (!err && status == old)
        *out = lw_object_ref(pod);
    else if (!err)
        err = lw_object_set(out, pod, "/status", "%o", status);
    lw_object_unref(status);
    return err;
}
