/* What the server itself writes into a pod, and takes out of it. */
#include "hash_map.h"
#include "registry/kinds/pod/pod.h"

/* Keeps the items of a list that have none of `names`. */
static void drop_named(json *object, const char *key, const hash_map *names) {
    json *kept = json_new_array(object->arena);
    JSON_EACH_ITEM(item, json_get(object, key)) {
        if (!hash_map_get(names, json_text_at(item, "name")))
            json_append(kept, item);
    }
    json_set(object, key, json_count(kept) > 0 ? kept : NULL);
}

static void drop_disabled_volumes(json *spec) {
    hash_map images = {0};
    JSON_EACH_ITEM(volume, json_get(spec, "volumes")) {
        if (json_get(volume, "image"))
            hash_map_put(&images, json_text_at(volume, "name"), volume);
        JSON_EACH_ITEM(source, json_at(volume, "projected.sources")) {
            json_remove(source, "clusterTrustBundle");
            json_remove(source, "podCertificate");
        }
    }
    if (images.count > 0) {
        drop_named(spec, "volumes", &images);
        EACH_CONTAINER(container, spec)
            drop_named(container, "volumeMounts", &images);
    }
    hash_map_free(&images);
}

void pod_drop_disabled_fields(json *spec) {
    json_remove(spec, "hostnameOverride");
    drop_disabled_volumes(spec);
    EACH_CONTAINER(container, spec) {
        json_remove(container, "restartPolicyRules");
        if (!is_sidecar(container) || !text_equal(*container_list, "initContainers"))
            json_remove(container, "restartPolicy");
        JSON_EACH_ITEM(variable, json_get(container, "env"))
            json_remove(json_get(variable, "valueFrom"), "fileKeyRef");
        json *lifecycle = json_get(container, "lifecycle");
        if (json_remove(lifecycle, "stopSignal") && json_count(lifecycle) == 0)
            json_remove(container, "lifecycle");
    }
}

/* Turns matchLabelKeys and mismatchLabelKeys into requirements on the pod's own labels. */
static void select_by_label_keys(json *term, const json *labels) {
    json *label_selector = json_get(term, "labelSelector");
    EACH_TEXT(list, TEXT_LIST("matchLabelKeys", "mismatchLabelKeys")) {
        JSON_EACH_ITEM(key, label_selector ? json_get(term, *list) : NULL) {
            json *value = json_get(labels, json_text(key));
            if (value)
                json_append(json_ensure_array(label_selector, "matchExpressions"),
                            json_build(term->arena, "{key: %j, operator: %s, values: [%j]}", key,
                                       text_equal(*list, "matchLabelKeys") ? "In" : "NotIn",
                                       value));
        }
    }
}

static void resolve_label_keys(json *spec, const json *labels) {
    EACH_TEXT(side, TEXT_LIST("affinity.podAffinity", "affinity.podAntiAffinity")) {
        const json *affinity = json_at(spec, *side);
        JSON_EACH_ITEM(term, json_get(affinity, REQUIRED_TERMS))
            select_by_label_keys(term, labels);
        JSON_EACH_ITEM(weighted, json_get(affinity, PREFERRED_TERMS))
            select_by_label_keys(json_get(weighted, "podAffinityTerm"), labels);
    }
    JSON_EACH_ITEM(constraint, json_get(spec, "topologySpreadConstraints"))
        select_by_label_keys(constraint, labels);
}

static void adopt_app_armor_annotations(operation *op, json *spec, const json *annotations) {
    if (text_at_is(spec, "os.name", "windows"))
        return;
    EACH_CONTAINER(container, spec) {
        const char *key = arena_printf(op->arena, APP_ARMOR_ANNOTATION_PREFIX "%s",
                                       json_text_at(container, "name"));
        const json *annotation = json_get(annotations, key);
        if (!annotation || json_has(container, "securityContext.appArmorProfile"))
            continue;
        json *profile = app_armor_profile_of(op->arena, json_text(annotation));
        if (profile && json_equals(profile, json_at(spec, "securityContext.appArmorProfile")))
            continue;
        if (profile)
            json_set(json_ensure_object(container, "securityContext"), "appArmorProfile", profile);
        operation_warn(op, "metadata.annotations[%s]: deprecated; use appArmorProfile", key);
    }
}

static void prepare_new(operation *op, json *pod) {
    json *spec = json_get(pod, "spec");
    json *status = json_ensure_object(pod, "status");
    json_set_text(status, "phase", "Pending");
    json_set_text(status, "qosClass", pod_qos_class(spec));
    if (json_has(spec, "schedulingGates"))
        pod_set_condition(pod, "PodScheduled", "False", "SchedulingGated",
                          "Scheduling is blocked due to non-empty scheduling gates");
    resolve_label_keys(spec, json_at(pod, "metadata.labels"));
    const json *annotations = json_at(pod, "metadata.annotations");
    if (has_key_with_prefix(annotations, APP_ARMOR_ANNOTATION_PREFIX))
        adopt_app_armor_annotations(op, spec, annotations);
}

static void keep_if_absent(json *object, const json *old, const char *key) {
    if (!json_has(object, key))
        json_copy_at(object, old, key);
}

/* An old client does not know all fields, and must not clear them. */
static void prepare_status(json *status, const json *old) {
    keep_if_absent(status, old, "qosClass");
    keep_if_absent(status, old, "observedGeneration");
    hash_map observed = {0};
    JSON_EACH_ITEM(condition, json_get(old, "conditions")) {
        if (json_has(condition, "observedGeneration"))
            hash_map_put(&observed, json_text_at(condition, "type"), condition);
    }
    JSON_EACH_ITEM(condition, json_get(status, "conditions"))
        keep_if_absent(condition, hash_map_remove(&observed, json_text_at(condition, "type")),
                       "observedGeneration");
    hash_map_free(&observed);

    json_remove(status, "extendedResourceClaimStatus");
    EACH_TEXT(list, TEXT_LIST("initContainerStatuses", "containerStatuses",
                              "ephemeralContainerStatuses")) {
        JSON_EACH_ITEM(container, json_get(status, *list))
            json_remove(container, "allocatedResourcesStatus");
    }
}

/* The old spec with the new sizes; or, for validation to refuse, the new one if the containers
 * are not the same. */
static json *resized_spec(json *wanted, const json *old) {
    json *spec = json_clone(wanted->arena, old);
    EACH_TEXT(list, TEXT_LIST("containers", "initContainers")) {
        const json *containers = json_get(wanted, *list);
        if (json_count(containers) != json_count(json_get(spec, *list)))
            return wanted;
        JSON_EACH_ITEM(container, json_get(spec, *list)) {
            const json *resized = json_item(containers, container_index);
            if (!text_at_is(resized, "name", json_text_at(container, "name")))
                return wanted;
            json_copy_at(container, resized, "resources");
            json_copy_at(container, resized, "resizePolicy");
        }
    }
    return spec;
}

void pod_prepare(operation *op, json *pod, const json *old) {
    json *wanted = json_get(pod, "spec");
    if (text_equal(op->subresource, "status")) {
        prepare_status(json_ensure_object(pod, "status"), json_get(old, "status"));
        return;
    }
    pod_drop_disabled_fields(wanted);
    if (!old) {
        prepare_new(op, pod);
    } else if (text_equal(op->subresource, "resize")) {
        json_set(pod, "spec", resized_spec(wanted, json_get(old, "spec")));
    } else if (text_equal(op->subresource, "ephemeralcontainers")) {
        json_copy_at(pod, old, "spec");
        json_copy_at(json_get(pod, "spec"), wanted, "ephemeralContainers");
    }
}
