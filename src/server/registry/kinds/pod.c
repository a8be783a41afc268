#include "registry/kinds/kinds.h"

static void prepare(operation *op, json *pod, const json *old) {
    (void)op;
    if (!old)
        json_set_text(json_ensure_object(pod, "status"), "phase", "Pending");
}

/* Only a pod that may be running needs time to stop. */
static int64_t grace_period(const json *pod, int64_t asked) {
    if (!json_has(pod, "spec.nodeName") ||
        text_is_one_of(json_text_at(pod, "status.phase"), TEXT_LIST("Failed", "Succeeded")))
        return 0;
    int64_t period =
        asked >= 0 ? asked : json_integer_at(pod, "spec.terminationGracePeriodSeconds", 0);
    return period >= 0 ? period : 1;
}

const kind_rules pod_rules = {
    .group = "",
    .kind = "Pod",
    .generation = TEXT_LIST("spec"),
    .returns_deleted = true,
    .grace_period = grace_period,
    .prepare = prepare,
    .fields = (const selectable_field[]){{"spec.nodeName"},
                                         {"spec.restartPolicy"},
                                         {"spec.schedulerName"},
                                         {"spec.serviceAccountName"},
                                         {"spec.hostNetwork", .absent = "false"},
                                         {"status.phase"},
                                         {"status.podIP"},
                                         {"status.nominatedNodeName"},
                                         {0}},
    .field_aliases = (const field_alias[]){{"spec.host", "spec.nodeName"}, {0}},
};

const kind_rules pod_template_rules = {
    .group = "",
    .kind = "PodTemplate",
    .generation = TEXT_LIST("template"),
    .returns_deleted = true,
};
