#include "registry/kinds/defaults.h"
#include "registry/kinds/pod/image.h"
#include "registry/kinds/pod/pod.h"

enum {
    FILE_MODE = 0644,
    GRACE_SECONDS = 30,
    TOKEN_SECONDS = 3600,
    PROBE_PERIOD_SECONDS = 10,
};

static void default_pull_policy(json *container) {
    if (!json_has(container, "imagePullPolicy"))
        json_set_text(container, "imagePullPolicy",
                      image_is_latest(json_text_at(container, "image")) ? "Always"
                                                                        : "IfNotPresent");
}

static void default_volume_source(json *volume) {
    if (json_count(volume) == 1) /* its name */
        json_ensure_object(volume, "emptyDir");
}

/* As it will be stored, so that sending it again is no change. */
static void settle_sources(json *projected) {
    if (json_count(json_get(projected, "sources")) == 0)
        json_set(projected, "sources", json_new_null(projected->arena));
}

/* clang-format off */
static const default_rule resources[] = {
    {"limits", .adjust = round_resources},
    {"requests", .adjust = round_resources},
    {0},
};

static const default_rule field_source[] = {
    {"fieldRef", INSIDE({"apiVersion", OR_TEXT("v1")})},
    {0},
};

static const default_rule http_get[] = {
    {"path", OR_TEXT("/")},
    {"scheme", OR_TEXT("HTTP")},
    {0},
};

static const default_rule probe[] = {
    {"failureThreshold", OR_INTEGER(3)},
    {"grpc", INSIDE({"service", OR_TEXT("")})},
    {"httpGet", .inside = http_get},
    {"periodSeconds", OR_INTEGER(PROBE_PERIOD_SECONDS)},
    {"successThreshold", OR_INTEGER(1)},
    {"timeoutSeconds", OR_INTEGER(1)},
    {0},
};

static const default_rule container_defaults[] = {
    {"env", INSIDE({"valueFrom", INSIDE(
        {"fieldRef", INSIDE({"apiVersion", OR_TEXT("v1")})},
        {"fileKeyRef", INSIDE({"optional", OR_BOOLEAN(false)})})})},
    {"lifecycle", INSIDE(
        {"postStart", INSIDE({"httpGet", .inside = http_get})},
        {"preStop", INSIDE({"httpGet", .inside = http_get})})},
    {"livenessProbe", .inside = probe},
    {"ports", INSIDE({"protocol", OR_TEXT("TCP")})},
    {"readinessProbe", .inside = probe},
    {"resources", .inside = resources},
    {"startupProbe", .inside = probe},
    {"terminationMessagePath", OR_TEXT("/dev/termination-log")},
    {"terminationMessagePolicy", OR_TEXT("File")},
    {0},
};

const default_rule claim_spec_defaults[] = {
    {"resources", .inside = resources},
    {"volumeMode", OR_TEXT("Filesystem")},
    {0},
};

static const default_rule volume_defaults[] = {
    {"azureDisk", INSIDE(
        {"cachingMode", OR_TEXT("ReadWrite")},
        {"fsType", OR_TEXT("ext4")},
        {"kind", OR_TEXT("Shared")},
        {"readOnly", OR_BOOLEAN(false)})},
    {"configMap", INSIDE({"defaultMode", OR_INTEGER(FILE_MODE)})},
    {"downwardAPI", INSIDE(
        {"defaultMode", OR_INTEGER(FILE_MODE)},
        {"items", .inside = field_source})},
    {"ephemeral", INSIDE({"volumeClaimTemplate", INSIDE({"spec", .inside = claim_spec_defaults})})},
    {"hostPath", INSIDE({"type", OR_TEXT("")})},
    {"iscsi", INSIDE({"iscsiInterface", OR_TEXT("default")})},
    {"projected", .adjust = settle_sources, INSIDE(
        {"defaultMode", OR_INTEGER(FILE_MODE)},
        {"sources", INSIDE(
            {"downwardAPI", INSIDE({"items", .inside = field_source})},
            {"serviceAccountToken", INSIDE({"expirationSeconds", OR_INTEGER(TOKEN_SECONDS)})})})},
    {"rbd", INSIDE(
        {"keyring", OR_TEXT("/etc/ceph/keyring")},
        {"pool", OR_TEXT("rbd")},
        {"user", OR_TEXT("admin")})},
    {"scaleIO", INSIDE(
        {"fsType", OR_TEXT("xfs")},
        {"storageMode", OR_TEXT("ThinProvisioned")})},
    {"secret", INSIDE({"defaultMode", OR_INTEGER(FILE_MODE)})},
    {0},
};

static const default_rule spec_defaults[] = {
    {"containers", .inside = container_defaults, .adjust = default_pull_policy},
    {"dnsPolicy", OR_TEXT("ClusterFirst")},
    {"ephemeralContainers", .inside = container_defaults, .adjust = default_pull_policy},
    {"initContainers", .inside = container_defaults, .adjust = default_pull_policy},
    {"overhead", .adjust = round_resources},
    {"resources", .inside = resources},
    {"restartPolicy", OR_TEXT("Always")},
    {"schedulerName", OR_TEXT("default-scheduler")},
    {"securityContext", OR_OBJECT},
    {"terminationGracePeriodSeconds", OR_INTEGER(GRACE_SECONDS)},
    {"volumes", .inside = volume_defaults, .adjust = default_volume_source},
    {0},
};

static const default_rule container_status_defaults[] = {
    {"allocatedResources", .adjust = round_resources},
    {"resources", .inside = resources},
    {0},
};

static const default_rule status_defaults[] = {
    {"containerStatuses", .inside = container_status_defaults},
    {"ephemeralContainerStatuses", .inside = container_status_defaults},
    {"initContainerStatuses", .inside = container_status_defaults},
    {0},
};
/* clang-format on */

/* Old kubelets would still act on these. */
static void drop_init_container_annotations(json *metadata) {
    json *annotations = json_get(metadata, "annotations");
    EACH_TEXT(key, TEXT_LIST("pod.alpha.kubernetes.io/init-containers",
                             "pod.alpha.kubernetes.io/init-container-statuses",
                             "pod.beta.kubernetes.io/init-containers",
                             "pod.beta.kubernetes.io/init-container-statuses"))
        json_remove(annotations, *key);
    if (json_count(annotations) == 0)
        json_remove(metadata, "annotations");
}

void pod_template_set_defaults(json *template) {
    json *spec = json_get(template, "spec");
    apply_default_table(spec, spec_defaults);
    drop_init_container_annotations(json_get(template, "metadata"));

    /* Two names for one field. */
    const char *account = json_text_at(spec, "serviceAccountName");
    if (!*account)
        account = json_text_at(spec, "serviceAccount");
    if (*account) {
        json_set_text(spec, "serviceAccount", account);
        json_set_text(spec, "serviceAccountName", account);
    }
}

typedef bool resource_filter(const char *name);

/* Gives one side of `requirements` the amounts of `from` that it lacks. `wants` may be NULL. */
static void fill_resources(json *requirements, const char *side, const json *from,
                           resource_filter *wants) {
    JSON_EACH_MEMBER(amount, from) {
        if (!json_get(json_get(requirements, side), amount->key) && (!wants || wants(amount->key)))
            json_set(json_ensure_object(requirements, side), amount->key, amount->value);
    }
}

static bool is_not_huge_pages(const char *name) {
    return !is_huge_pages(name);
}

static void default_pod_level_resources(json *spec) {
    json *own = json_get(spec, "resources");
    if (!json_has(own, "limits") && !json_has(own, "requests"))
        return;
    JSON_EACH_MEMBER(total, pod_total_resources(spec, "limits")) {
        if (is_huge_pages(total->key) && !json_get(json_get(own, "requests"), total->key) &&
            !json_get(json_get(own, "limits"), total->key))
            json_set(json_ensure_object(own, "limits"), total->key, total->value);
    }
    if (!json_has(own, "limits"))
        return;
    fill_resources(own, "requests", pod_total_resources(spec, "requests"), is_not_huge_pages);
    fill_resources(own, "requests", json_get(own, "limits"), is_pod_level_resource);
}

static void default_for_running(json *container, bool has_host_network) {
    json *own = json_get(container, "resources");
    fill_resources(own, "requests", json_get(own, "limits"), NULL);
    JSON_EACH_ITEM(port, has_host_network ? json_get(container, "ports") : NULL) {
        int64_t number = json_integer_at(port, "containerPort", 0);
        if (number != 0)
            default_integer(port, "hostPort", number);
    }
}

/* podIP is the first of podIPs, and wins if they disagree. */
static void reconcile_addresses(json *status) {
    const char *address = json_text_at(status, "podIP");
    const char *first = json_text_at(json_item(json_get(status, "podIPs"), 0), "ip");
    if (!*address)
        json_set_text(status, "podIP", text_or_null(first));
    else if (!text_equal(address, first))
        json_set(status, "podIPs", json_build(status->arena, "[{ip: %s}]", address));
}

void pod_set_defaults(json *pod) {
    json *spec = json_get(pod, "spec");
    EACH_TEXT(list, TEXT_LIST("containers", "initContainers")) {
        JSON_EACH_ITEM(container, json_get(spec, *list))
            default_for_running(container, json_true_at(spec, "hostNetwork"));
    }
    default_pod_level_resources(spec);
    pod_template_set_defaults(pod);
    default_boolean(spec, "enableServiceLinks", true);
    if (json_integer_at(spec, "terminationGracePeriodSeconds", 0) < 0)
        json_set_integer(spec, "terminationGracePeriodSeconds", 1);

    apply_default_table(json_get(pod, "status"), status_defaults);
    reconcile_addresses(json_get(pod, "status"));
}
