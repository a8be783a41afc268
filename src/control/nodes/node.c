/* Each node is registered once a run. One that a user deletes stays gone, which is how node loss is
 * tried out, and whatever else a user changes is kept. */
#include "lifecycle/lifecycle.h"
#include "nodes/addresses.h"
#include "nodes/nodes.h"

#include <limits.h>
#include <listwatch/draft.h>
#include <stdio.h>
#include <stdlib.h>

#define LEASES "coordination.k8s.io/v1/leases"
#define LEASE_NAMESPACE "kube-node-lease"
#define NAME_PREFIX "node-"
#define KUBELET_VERSION "v1.34.3"

#ifdef __aarch64__
#define ARCHITECTURE "arm64"
#else
#define ARCHITECTURE "amd64"
#endif

enum {
    WORKERS = 4,
    LEASE_SECONDS = 40,
    RENEW_MS = 10 * 1000,
    NAME_SIZE = 64,
};

/* Only the reconcile of that node's key touches it. */
typedef struct node_state {
    bool was_registered;
    int64_t renewed_ms;
} node_state;

typedef struct registrar {
    const control *shared;
    node_state *states; /* by number */
} registrar;

int node_number(const char *name, int node_count) {
    if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
        return 0;
    const char *digits = name + strlen(NAME_PREFIX);
    char *end = NULL;
    long number = strtol(digits, &end, 10);
    return *digits >= '1' && *digits <= '9' && !*end && number <= node_count ? (int)number : 0;
}

bool node_is_simulated(const lw_object *node) {
    const char *mark = lw_object_label(node, SIMULATED_LABEL);
    return mark && same_text(mark, "true");
}

static void set_conditions(lw_draft *node) {
    static const struct {
        const char *type, *status, *reason;
    } healthy[] = {
        {"MemoryPressure", "False", "KubeletHasSufficientMemory"},
        {"DiskPressure", "False", "KubeletHasNoDiskPressure"},
        {"PIDPressure", "False", "KubeletHasSufficientPID"},
        {"Ready", "True", "KubeletReady"},
    };
    int64_t now_ms = lw_now_ms();
    lw_draft_set(node, "/status/conditions", "[]");
    for (size_t i = 0; i < sizeof healthy / sizeof *healthy; i++)
        lw_draft_set(node, "/status/conditions/-",
                     "{type: %s, status: %s, reason: %s, message: 'the node is simulated',"
                     " lastHeartbeatTime: %t, lastTransitionTime: %t}",
                     healthy[i].type, healthy[i].status, healthy[i].reason, now_ms, now_ms);
}

static lw_error *describe(lw_object **out, const char *name, int number) {
    const ip_text range = address_range_of_node(number);
    lw_draft *node = lw_draft_new(NULL);
    lw_draft_set(node, "/metadata",
                 "{name: %s, labels: {%s: 'true', 'kubernetes.io/hostname': %s,"
                 " 'kubernetes.io/os': 'linux', 'beta.kubernetes.io/os': 'linux',"
                 " 'kubernetes.io/arch': %s, 'beta.kubernetes.io/arch': %s}}",
                 name, SIMULATED_LABEL, name, ARCHITECTURE, ARCHITECTURE);
    lw_draft_set(node, "/spec", "{podCIDR: %s, podCIDRs: [%s]}", range.text, range.text);
    lw_draft_set(node, "/status/capacity",
                 "{cpu: '32', memory: '128Gi', 'ephemeral-storage': '1Ti', pods: '110'}");
    lw_draft_set(node, "/status/addresses",
                 "[{type: 'InternalIP', address: %s}, {type: 'Hostname', address: %s}]",
                 address_of_node(number).text, name);
    lw_draft_set(node, "/status/nodeInfo",
                 "{operatingSystem: 'linux', architecture: %s, kubeletVersion: %s,"
                 " osImage: 'simulated', kernelVersion: 'simulated',"
                 " containerRuntimeVersion: 'simulated://listwatch'}",
                 ARCHITECTURE, KUBELET_VERSION);
    set_conditions(node);
    return lw_draft_finish(out, node);
}

static lw_error *create(lw_context *ctx, const control *shared, const char *name, int number) {
    const lw_write_options options = control_write_options(shared, NULL);
    lw_object *node = NULL;
    lw_error *err = describe(&node, name, number);
    if (!err)
        err = lw_create(NULL, ctx, shared->client, NODES, node, &options);
    lw_object_unref(node);
    return lw_error_ignore(err, LW_ERROR_ALREADY_EXISTS);
}

/* kube-controller-manager marks a node whose Lease has lapsed, as it will between two runs. */
static bool was_given_up(const lw_object *node) {
    return same_text(lw_object_string(lw_object_condition(node, "Ready"), "/reason", ""),
                     "NodeStatusUnknown");
}

static lw_error *mend(lw_context *ctx, const control *shared, const lw_object *node) {
    if (!was_given_up(node))
        return node_lift_readiness_taints(ctx, shared, node);
    lw_draft *draft = lw_draft_new(node);
    set_conditions(draft);
    return status_write(ctx, shared, NODES, node, draft);
}

static lw_error *renew_lease(lw_context *ctx, const control *shared, const lw_object *node,
                             int64_t now_ms) {
    const char *name = lw_object_name(node);
    char key[NAME_SIZE];
    snprintf(key, sizeof key, LEASE_NAMESPACE "/%s", name);
    lw_write_options options = control_write_options(shared, NULL);
    options.force = true;

    lw_object *lease = NULL;
    lw_error *err = lw_object_build(
        &lease,
        "{metadata: {ownerReferences: [{apiVersion: 'v1', kind: 'Node', name: %s, uid: %s}]},"
        " spec: {holderIdentity: %s, leaseDurationSeconds: %d, renewTime: %T}}",
        name, lw_object_uid(node), name, LEASE_SECONDS, now_ms);
    if (!err)
        err = lw_patch(NULL, ctx, shared->client, LEASES, key, LW_PATCH_APPLY, lease, &options);
    lw_object_unref(lease);
    return err;
}

static lw_error *keep_alive(lw_context *ctx, const control *shared, lw_request *request,
                            node_state *state) {
    const lw_object *node = lw_request_object(request);
    lw_error *err = mend(ctx, shared, node);
    int64_t now_ms = lw_now_ms();
    int64_t age_ms = now_ms - state->renewed_ms;
    if (!err && (age_ms >= RENEW_MS || age_ms < 0) && !lw_object_is_being_deleted(node)) {
        err = renew_lease(ctx, shared, node, now_ms);
        if (!err)
            state->renewed_ms = now_ms;
    }
    if (!err && !lw_object_is_being_deleted(node))
        lw_request_requeue_after(request, state->renewed_ms + RENEW_MS - now_ms);
    return err;
}

/* An earlier run had more nodes. Left alone, this one would attract pods that never start. */
static lw_error *retire(lw_context *ctx, const control *shared, const lw_object *node) {
    const lw_delete_options options = {.size = sizeof options, .uid = lw_object_uid(node)};
    if (lw_object_is_being_deleted(node))
        return NULL;
    return lw_delete(NULL, ctx, shared->client, NODES, lw_object_name(node), &options);
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    const registrar *self = argument;
    const char *name = lw_request_key(request);
    const lw_object *node = lw_request_object(request);
    int number = node_number(name, self->shared->node_count);
    if (!number) {
        bool is_surplus = node_is_simulated(node) && node_number(name, INT_MAX);
        return is_surplus ? retire(ctx, self->shared, node) : NULL;
    }

    node_state *state = &self->states[number];
    bool is_new = !state->was_registered;
    lw_error *err = is_new && !node ? create(ctx, self->shared, name, number) : NULL;
    state->was_registered = !err;
    if (node_is_simulated(node))
        return keep_alive(ctx, self->shared, request, state);
    if (is_new && node)
        return lw_error_new(LW_ERROR_ALREADY_EXISTS,
                            "the node lacks the label %s=true, so it is left alone",
                            SIMULATED_LABEL);
    return err;
}

static lw_error *enqueue_all(lw_controller *controller, int node_count) {
    lw_error *err = NULL;
    for (int number = 1; !err && number <= node_count; number++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, NAME_PREFIX "%d", number);
        err = lw_controller_enqueue(controller, name);
    }
    return err;
}

lw_error *nodes_register(lw_context *ctx, const control *shared) {
    const lw_controller_options options = {
        .size = sizeof options,
        .workers = WORKERS,
        .longest_retry_ms = RENEW_MS,
        .on_error = control_report_for_controller,
    };
    registrar self = {shared, calloc((size_t)shared->node_count + 1, sizeof(node_state))};
    lw_informer *nodes = NULL;
    lw_controller *controller = NULL;
    lw_error *err = self.states ? control_informer(&nodes, ctx, shared, NODES) : out_of_memory();
    if (!err)
        err = lw_controller_new(&controller, nodes, reconcile, &self, &options);
    if (!err)
        err = enqueue_all(controller, shared->node_count);
    if (!err)
        err = lw_controller_run(ctx, controller);

    lw_controller_free(controller);
    lw_informer_unref(nodes);
    free(self.states);
    return err;
}
