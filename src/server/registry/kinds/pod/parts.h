/* Ways into a pod that all of its rules share. */
#pragma once

#include "quantity.h"
#include "json/json.h"

#define MIRROR_ANNOTATION "kubernetes.io/config.mirror"
#define APP_ARMOR_ANNOTATION_PREFIX "container.apparmor.security.beta.kubernetes.io/"
#define SECCOMP_ANNOTATION "seccomp.security.alpha.kubernetes.io/pod"
#define SECCOMP_ANNOTATION_PREFIX "container.seccomp.security.alpha.kubernetes.io/"
#define REQUIRED_TERMS "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED_TERMS "preferredDuringSchedulingIgnoredDuringExecution"

extern const char *const pod_container_lists[];

/* Init, ordinary and ephemeral containers. `*container_list` is the name of the list. */
#define EACH_CONTAINER(container, spec)                                                            \
    EACH_TEXT(container##_list, pod_container_lists)                                               \
        JSON_EACH_ITEM(container, json_get(spec, *container##_list))
#define CONTAINER_PATH(spec_path, container)                                                       \
    PATH_INDEX(PATH_FIELD(spec_path, *container##_list), container##_index)

static inline bool text_at_is(const json *object, const char *path, const char *text) {
    return text_equal(json_text_at(object, path), text);
}

/* An init container that keeps running. */
static inline bool is_sidecar(const json *container) {
    return text_at_is(container, "restartPolicy", "Always");
}

bool pod_phase_is_final(const json *pod);

/* The first of that type in status.conditions, or NULL. These two serve any kind. */
json *find_condition(const json *object, const char *type);
bool condition_is_true(const json *object, const char *type);

/* Adds or replaces. `reason` and `message` may be NULL. */
void pod_set_condition(json *pod, const char *type, const char *status, const char *reason,
                       const char *message);

/* 0 if it is absent. */
quantity quantity_of(const json *value);
int compare_quantities(const json *a, const json *b);

/* Rounds each quantity of a resource list up to a thousandth. */
void round_resources(json *list);

static inline bool is_huge_pages(const char *resource_name) {
    return text_starts_with(resource_name, "hugepages-");
}

/* Whether spec.resources may name it. */
bool is_pod_level_resource(const char *name);

/* The most that the containers need at one time, of the resources that spec.resources may name.
 * `side` is "requests" or "limits". */
json *pod_total_resources(const json *spec, const char *side);

const char *pod_qos_class(const json *spec);

/* The appArmorProfile that the old annotation stands for, or NULL. */
json *app_armor_profile_of(arena *arena, const char *annotation);

bool has_key_with_prefix(const json *map, const char *prefix);

/* For `validate`, of a kind whose generation follows its spec. It spares a second comparison. */
static inline bool spec_has_changed(const json *object, const json *old) {
    return !old || !json_equals(json_at(object, "metadata.generation"),
                                json_at(old, "metadata.generation"));
}

/* Like json_copy_at() for the node affinity of a spec, but it leaves no empty `affinity` behind. */
void copy_node_affinity(json *spec, const json *from);

/* Equal for tolerations that differ at most in their seconds. */
const char *toleration_identity(arena *arena, const json *toleration);
