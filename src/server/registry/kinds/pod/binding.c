/* Assigns a pod to a node, through pods/binding or the older resource `bindings`. */
#include "registry/admission.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/pod.h"
#include "registry/storage.h"
#include "json/fork.h"

json *status_created(arena *arena) {
    return json_build(arena,
                      "{kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', "
                      "code: %d}",
                      HTTP_CREATED);
}

static lw_error *check_bindable(const operation *op, const json *pod, const json *binding) {
    EACH_TEXT(path, TEXT_LIST("metadata.uid", "metadata.resourceVersion")) {
        const char *required = json_text_at(binding, *path);
        if (*required && !text_at_is(pod, *path, required))
            return status_conflict(
                operation_subject(op),
                "Precondition failed: %s is %s in the binding, but %s in the pod", *path, required,
                json_text_at(pod, *path));
    }
    const subject about = {"", "pods/binding", op->name};
    if (json_has(pod, "metadata.deletionTimestamp"))
        return status_conflict(about, "pod %s is being deleted, cannot be assigned to a host",
                               op->name);
    if (json_has(pod, "spec.nodeName"))
        return status_conflict(about, "pod %s is already assigned to node \"%s\"", op->name,
                               json_text_at(pod, "spec.nodeName"));
    if (json_has(pod, "spec.schedulingGates"))
        return status_conflict(about, "pod %s has non-empty .spec.schedulingGates", op->name);
    return NULL;
}

static lw_error *plan_binding(plan *out, operation *op, const json *current, void *context) {
    const json *binding = context;
    lw_error *err =
        current ? check_bindable(op, current, binding) : status_not_found(operation_subject(op));
    if (err)
        return err;

    json *pod = json_fork(op->arena, current);
    json_set(json_get(pod, "spec"), "nodeName", json_at(binding, "target.name"));
    JSON_EACH_MEMBER(annotation, json_at(binding, "metadata.annotations"))
        json_set(json_ensure_object(pod, "metadata.annotations"), annotation->key,
                 annotation->value);
    pod_set_condition(pod, "PodScheduled", "True", NULL, NULL);
    json_remove(find_condition(pod, "PodScheduled"), "observedGeneration");
    *out = (plan){PLAN_PUT, pod};
    return NULL;
}

lw_error *pod_bind(json **out, operation *op, json *binding) {
    operation on_pod = *op;
    on_pod.resource = registry_builtin(op->registry, "", "pods");
    on_pod.name = json_text_at(binding, "metadata.name");
    if (*op->name && !text_equal(op->name, on_pod.name))
        return status_bad_request("name in URL does not match name in Binding object");
    if (!text_is_one_of(json_text_at(binding, "target.kind"), TEXT_LIST("", "Node")))
        return status_unexplained("target.kind: a pod can only be bound to a Node");
    if (!json_has(binding, "target.name"))
        return status_unexplained("target.name: Required value");
    if (!*on_pod.name || name_check_path_segment(on_pod.name))
        return status_bad_request("metadata.name must be the name of the pod");

    outcome ignored;
    *out = status_created(op->arena);
    lw_error *err = admission_check_namespace(op, true);
    return err ? err : storage_change(&ignored, &on_pod, plan_binding, binding);
}

const kind_rules binding_rules = {
    .group = "",
    .kind = "Binding",
    .actions = (const action[]){{"", pod_bind}, {0}},
};
