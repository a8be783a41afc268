/* A pod or a template as a whole, and the annotations that mean something to it. */
#include "registry/kinds/pod/check.h"

#define DELETION_COST_ANNOTATION "controller.kubernetes.io/pod-deletion-cost"

static const char *name_check_deletion_cost(const char *text) {
    int64_t cost = 0;
    bool is_plain = text_equal(text, "0") || (*text != '+' && *text != '0');
    return is_plain && text_to_int64(text, &cost) && cost >= INT32_MIN && cost <= INT32_MAX
               ? NULL
               : "must be a 32-bit integer";
}

static const char *name_check_seccomp_annotation(const char *text) {
    if (text_starts_with(text, "localhost/"))
        return name_check_relative_path(strchr(text, '/') + 1);
    return text_is_one_of(text, TEXT_LIST("runtime/default", "docker/default", "unconfined"))
               ? NULL
               : "must be a valid seccomp profile";
}

static void check_app_armor_annotations(causes *found, const field_path *path,
                                        const json *annotations, const json *spec) {
    hash_map containers = {0};
    EACH_CONTAINER(container, spec)
        hash_map_put(&containers, json_text_at(container, "name"), container);
    JSON_EACH_MEMBER(annotation, annotations) {
        if (!text_starts_with(annotation->key, APP_ARMOR_ANNOTATION_PREFIX))
            continue;
        const char *name = annotation->key + strlen(APP_ARMOR_ANNOTATION_PREFIX);
        const char *profile = json_text(annotation->value);
        if (!hash_map_get(&containers, name))
            cause_invalid_text(found, PATH_KEY(path, annotation->key), name, "container not found");
        if (!text_is_one_of(profile, TEXT_LIST("", "runtime/default", "unconfined")) &&
            !text_starts_with(profile, "localhost/"))
            cause_invalid_text(found, PATH_KEY(path, annotation->key), profile,
                               "must be a valid AppArmor profile");
    }
    hash_map_free(&containers);
}

static void check_own_annotations(causes *found, const field_path *path, const json *pod) {
    const json *annotations = json_at(pod, "metadata.annotations");
    JSON_EACH_MEMBER(annotation, annotations) {
        const char *key = annotation->key;
        const char *value = json_text(annotation->value);
        if (text_equal(key, MIRROR_ANNOTATION) && !json_has(pod, "spec.nodeName"))
            cause_invalid_text(found, PATH_KEY(path, key), value, "needs spec.nodeName");
        if (text_equal(key, DELETION_COST_ANNOTATION))
            check_name(found, PATH_KEY(path, key), value, name_check_deletion_cost);
        if (text_equal(key, SECCOMP_ANNOTATION) || text_starts_with(key, SECCOMP_ANNOTATION_PREFIX))
            check_name(found, PATH_FIELD(path, key), value, name_check_seccomp_annotation);
    }
    if (has_key_with_prefix(annotations, APP_ARMOR_ANNOTATION_PREFIX))
        check_app_armor_annotations(found, path, annotations, json_get(pod, "spec"));
}

static void forbid_fixed_annotations(causes *found, const field_path *path, const json *one,
                                     const json *other) {
    JSON_EACH_MEMBER(annotation, one) {
        bool is_fixed = text_equal(annotation->key, MIRROR_ANNOTATION) ||
                        text_starts_with(annotation->key, APP_ARMOR_ANNOTATION_PREFIX);
        if (is_fixed && !json_equals(annotation->value, json_get(other, annotation->key)))
            cause_forbidden(found, PATH_KEY(path, annotation->key),
                            "may not be added, changed or removed");
    }
}

void check_pod_template(causes *found, const field_path *path, const json *template) {
    const field_path *spec_path = PATH_FIELD(path, "spec");
    const json *spec = json_get(template, "spec");
    check_labels(found, PATH_FIELD(path, "labels"), json_at(template, "metadata.labels"));
    check_annotations(found, PATH_FIELD(path, "annotations"),
                      json_at(template, "metadata.annotations"));
    check_own_annotations(found, PATH_FIELD(path, "annotations"), template);
    check_pod_spec(found, spec_path, spec);
    forbid_members(found, spec_path, spec, TEXT_LIST("ephemeralContainers"),
                   "may not be set in a template");
}

const char *name_check_trimmed(const char *text) {
    static const char spaces[] = " \t\n\v\f\r";
    bool is_padded = *text && (strchr(spaces, *text) || strchr(spaces, text[strlen(text) - 1]));
    return is_padded ? "must not have leading or trailing whitespace" : NULL;
}

static void forbid_token(causes *found, const field_path *path, const json *source) {
    forbid_members(found, path, source, TEXT_LIST("serviceAccountToken"),
                   "needs spec.serviceAccountName");
}

static void forbid_tokens(causes *found, const field_path *path, const json *volume) {
    check_items(found, PATH_FIELD(path, "projected"), json_get(volume, "projected"), "sources",
                forbid_token);
}

/* With what a template may leave for later. */
static void check_spec_of_pod(causes *found, const json *spec) {
    check_pod_spec(found, SPEC_PATH, spec);
    EACH_CONTAINER(container, spec)
        check_member_name(found, CONTAINER_PATH(SPEC_PATH, container), container, "image",
                          name_check_trimmed);
    if (!json_has(spec, "serviceAccountName"))
        check_items(found, SPEC_PATH, spec, "volumes", forbid_tokens);
}

static void check_new_pod(causes *found, operation *op, const json *pod) {
    const json *spec = json_get(pod, "spec");
    check_spec_of_pod(found, spec);
    forbid_members(found, SPEC_PATH, spec, TEXT_LIST("ephemeralContainers"),
                   "cannot be set on create");
    if (json_has(spec, "schedulingGates"))
        forbid_members(found, SPEC_PATH, spec, TEXT_LIST("nodeName"),
                       "cannot be set until all schedulingGates have been cleared");
    if (!found->list) {
        warn_about_host_name(op);
        warn_about_pod(op, NULL, pod);
    }
}

void pod_validate(causes *found, operation *op, const json *pod, const json *old) {
    const field_path *annotations_path = PATH_FIELD(NULL, "metadata.annotations");
    check_own_annotations(found, annotations_path, pod);
    if (!old) {
        check_new_pod(found, op, pod);
        return;
    }
    const json *annotations = json_at(pod, "metadata.annotations");
    const json *old_annotations = json_at(old, "metadata.annotations");
    forbid_fixed_annotations(found, annotations_path, annotations, old_annotations);
    forbid_fixed_annotations(found, annotations_path, old_annotations, annotations);
    if (text_equal(op->subresource, "status"))
        check_pod_status(found, pod, old);
    if (!spec_has_changed(pod, old))
        return;

    check_spec_of_pod(found, json_get(pod, "spec"));
    if (text_equal(op->subresource, "resize"))
        check_pod_resize(found, pod, old);
    else if (text_equal(op->subresource, "ephemeralcontainers"))
        check_ephemeral_update(found, pod, old);
    else
        check_pod_update(found, pod, old);
}
