/* What may change in the spec of a pod. Each check works on a copy of the new spec, puts the old
 * value back wherever a change is allowed, and then wants the copy to equal the old spec. */
#include "registry/kinds/pod/check.h"
#include "json/fork.h"

#define NODE_TERMS "affinity.nodeAffinity." REQUIRED_TERMS ".nodeSelectorTerms"
#define CONTAINER_PATH_IN(list, index) PATH_INDEX(PATH_FIELD(SPEC_PATH, list), index)

static void check_tolerations_remain(causes *found, const json *spec, const json *old) {
    hash_map present = {0};
    JSON_EACH_ITEM(toleration, json_get(spec, "tolerations"))
        was_seen(&present, toleration_identity(found->arena, toleration));
    JSON_EACH_ITEM(toleration, json_get(old, "tolerations")) {
        if (!hash_map_get(&present, toleration_identity(found->arena, toleration))) {
            cause_forbidden(found, PATH_FIELD(SPEC_PATH, "tolerations"),
                            "of an existing toleration, only tolerationSeconds may change");
            break;
        }
    }
    hash_map_free(&present);
}

static void check_no_new_gates(causes *found, const json *spec, const json *old) {
    hash_map before = {0};
    JSON_EACH_ITEM(gate, json_get(old, "schedulingGates"))
        was_seen(&before, json_text_at(gate, "name"));
    JSON_EACH_ITEM(gate, json_get(spec, "schedulingGates")) {
        const field_path *path = PATH_INDEX(PATH_FIELD(SPEC_PATH, "schedulingGates"), gate_index);
        if (!hash_map_get(&before, json_text_at(gate, "name")))
            cause_forbidden(found, PATH_FIELD(path, "name"), "gates may only be removed");
    }
    hash_map_free(&before);
}

static bool term_only_grows(const json *term, const json *old) {
    JSON_EACH_MEMBER(list, old) {
        JSON_EACH_ITEM(demand, list->value) {
            if (!json_equals(demand, json_item(json_get(term, list->key), demand_index)))
                return false;
        }
    }
    return json_count(old) > 0 || json_count(term) == 0; /* an empty term matches nothing */
}

/* While a pod is gated, its choice of nodes may be narrowed. */
static void check_narrowing(causes *found, const json *spec, const json *old) {
    JSON_EACH_MEMBER(label, json_get(old, "nodeSelector")) {
        if (!json_equals(label->value, json_get(json_get(spec, "nodeSelector"), label->key))) {
            refuse_member(found, SPEC_PATH, spec, "nodeSelector", "only additions are allowed");
            break;
        }
    }
    const field_path *path = PATH_FIELD(SPEC_PATH, NODE_TERMS);
    const json *terms = json_at(spec, NODE_TERMS);
    const json *old_terms = json_at(old, NODE_TERMS);
    if (old_terms && json_count(terms) != json_count(old_terms)) {
        cause_invalid(found, path, terms, "terms may not be added or removed");
        return;
    }
    JSON_EACH_ITEM(before, old_terms) {
        const json *term = json_item(terms, before_index);
        if (!term_only_grows(term, before))
            cause_invalid(found, PATH_INDEX(path, before_index), term,
                          "only additions are allowed");
    }
}

static bool check_same_count(causes *found, const json *spec, const json *old, const char *list) {
    bool is_same = json_count(json_get(spec, list)) == json_count(json_get(old, list));
    if (!is_same)
        cause_forbidden(found, PATH_FIELD(SPEC_PATH, list),
                        "pod updates may not add or remove containers");
    return is_same;
}

void check_pod_update(causes *found, const json *pod, const json *old_pod) {
    json *spec = json_fork(found->arena, json_get(pod, "spec"));
    const json *old = json_get(old_pod, "spec");
    EACH_TEXT(list, TEXT_LIST("containers", "initContainers")) {
        if (!check_same_count(found, spec, old, *list))
            return;
        JSON_EACH_ITEM(container, json_get(spec, *list))
            json_copy_at(container, json_item(json_get(old, *list), container_index), "image");
    }
    if (json_integer_at(spec, "activeDeadlineSeconds", INT64_MAX) >
        json_integer_at(old, "activeDeadlineSeconds", INT64_MAX))
        refuse_member(found, SPEC_PATH, spec, "activeDeadlineSeconds", "may only be lowered");
    check_tolerations_remain(found, spec, old);
    check_no_new_gates(found, spec, old);
    if (json_has(old, "schedulingGates")) {
        check_narrowing(found, spec, old);
        json_copy_at(spec, old, "nodeSelector");
        copy_node_affinity(spec, old);
    }
    EACH_TEXT(key, TEXT_LIST("activeDeadlineSeconds", "schedulingGates", "tolerations"))
        json_copy_at(spec, old, *key);

    if (!json_equals(spec, old))
        cause_forbidden(found, SPEC_PATH,
                        "pod updates may not change fields other than `spec.containers[*].image`, "
                        "`spec.initContainers[*].image`, `spec.activeDeadlineSeconds`, "
                        "`spec.tolerations` (only additions) and `spec.schedulingGates` (only "
                        "removals)");
}

void check_ephemeral_update(causes *found, const json *pod, const json *old) {
    if (annotation_of(old, MIRROR_ANNOTATION)) {
        cause_forbidden(found, PATH_KEY(NULL, ""), "static pods take no ephemeral containers");
        return;
    }
    hash_map present = {0};
    JSON_EACH_ITEM(container, json_at(pod, "spec.ephemeralContainers"))
        hash_map_put(&present, json_text_at(container, "name"), container);
    JSON_EACH_ITEM(container, json_at(old, "spec.ephemeralContainers")) {
        const char *name = json_text_at(container, "name");
        if (!json_equals(container, hash_map_get(&present, name)))
            cause_forbidden(found, PATH_FIELD(SPEC_PATH, "ephemeralContainers"),
                            "\"%s\" may not be changed or removed", name);
    }
    hash_map_free(&present);
}

static bool check_same_containers(causes *found, const json *spec, const json *old) {
    bool are_same = true;
    EACH_TEXT(list, TEXT_LIST("containers", "initContainers")) {
        if (!check_same_count(found, spec, old, *list)) {
            are_same = false;
            continue;
        }
        JSON_EACH_ITEM(container, json_get(spec, *list)) {
            const json *before = json_item(json_get(old, *list), container_index);
            if (text_at_is(container, "name", json_text_at(before, "name")))
                continue;
            cause_forbidden(found, PATH_FIELD(CONTAINER_PATH_IN(*list, container_index), "name"),
                            "containers may not be renamed or reordered");
            are_same = false;
        }
    }
    return are_same;
}

static void check_resized(causes *found, const field_path *path, json *resources, const json *old) {
    EACH_TEXT(side, TEXT_LIST("limits", "requests")) {
        json *amounts = json_get(resources, *side);
        JSON_EACH_MEMBER(amount, json_get(old, *side)) {
            if (!json_get(amounts, amount->key))
                cause_forbidden(found, PATH_FIELD(path, *side), "%s cannot be removed",
                                amount->key);
        }
        EACH_TEXT(name, TEXT_LIST("cpu", "memory"))
            json_copy_at(json_ensure_object(resources, *side), json_get(old, *side), *name);
        if (json_count(json_get(resources, *side)) == 0)
            json_remove(resources, *side);
    }
    if (!json_equals(resources, old))
        cause_forbidden(found, SPEC_PATH, "only cpu and memory resources are mutable");
}

static const char *why_not_resizable(const json *pod) {
    if (json_count(json_at(pod, "spec.resources")) > 0)
        return "pods with pod-level resources cannot be resized";
    if (annotation_of(pod, MIRROR_ANNOTATION))
        return "static pods cannot be resized";
    return text_at_is(pod, "spec.os.name", "windows") ? "windows pods cannot be resized" : NULL;
}

/* A kubelet that can resize reports the resources of what it runs. */
static bool node_can_resize(const json *pod) {
    JSON_EACH_ITEM(container, json_at(pod, "status.containerStatuses")) {
        if (json_has(container, "state.running"))
            return json_has(container, "resources");
    }
    return true;
}

void check_pod_resize(causes *found, const json *pod, const json *old_pod) {
    json *spec = json_fork(found->arena, json_get(pod, "spec"));
    const json *old = json_get(old_pod, "spec");
    if (why_not_resizable(old_pod)) {
        cause_forbidden(found, PATH_KEY(NULL, ""), "%s", why_not_resizable(old_pod));
        return;
    }
    if (!text_at_is(old_pod, "status.qosClass", pod_qos_class(spec)))
        cause_invalid_text(found, SPEC_PATH, pod_qos_class(spec),
                           "Pod QOS Class may not change as a result of resizing");
    if (!node_can_resize(old_pod))
        cause_forbidden(found, SPEC_PATH, "Pod running on node without support for resize");
    if (!check_same_containers(found, spec, old))
        return;

    EACH_TEXT(list, TEXT_LIST("containers", "initContainers")) {
        JSON_EACH_ITEM(container, json_get(spec, *list)) {
            const json *before = json_item(json_get(old, *list), container_index);
            if (text_equal(*list, "containers") || is_sidecar(container))
                check_resized(found,
                              PATH_FIELD(CONTAINER_PATH_IN(*list, container_index), "resources"),
                              json_get(container, "resources"), json_get(before, "resources"));
            else if (!json_equals(container, before))
                cause_forbidden(found, SPEC_PATH, "of init containers, only sidecars can resize");
        }
    }
}
