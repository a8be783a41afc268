#include "registry/kinds/pod/pod.h"

#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/check.h"

/* Only a pod that may be running needs time to stop. */
static int64_t grace_period(const json *pod, int64_t asked) {
    if (!json_has(pod, "spec.nodeName") || pod_phase_is_final(pod))
        return 0;
    return asked >= 0 ? asked : json_integer_at(pod, "spec.terminationGracePeriodSeconds", 0);
}

/* Of the spec, pod_prepare() keeps what these subresources may not change. */
static const char *const all_but_spec[] = {"status",
                                           "metadata.labels",
                                           "metadata.annotations",
                                           "metadata.finalizers",
                                           "metadata.ownerReferences",
                                           NULL};

const kind_rules pod_rules = {
    .group = "",
    .kind = "Pod",
    .generation = TEXT_LIST("spec"),
    .partials = (const partial_update[]){{"status", TEXT_LIST("spec", "metadata.deletionTimestamp",
                                                              "metadata.ownerReferences")},
                                         {"ephemeralcontainers", all_but_spec},
                                         {"resize", all_but_spec},
                                         {0}},
    .actions = (const action[]){{"binding", pod_bind}, {"eviction", pod_evict}, {0}},
    .set_defaults = pod_set_defaults,
    .admit = pod_admit,
    .prepare = pod_prepare,
    .validate = pod_validate,
    .returns_deleted = true,
    .grace_period = grace_period,
    .fields = (const selectable_field[]){{"spec.nodeName"},
                                         {"spec.restartPolicy"},
                                         {"spec.schedulerName"},
                                         {"spec.serviceAccountName"},
                                         {"spec.hostNetwork", .absent = "false"},
                                         {"status.phase"},
                                         {"status.podIP"},
                                         {"status.podIPs"}, /* accepted, but always empty */
                                         {"status.nominatedNodeName"},
                                         {0}},
    .field_aliases = (const field_alias[]){{"spec.host", "spec.nodeName"}, {0}},
    .columns = pod_columns,
    .fill_row = pod_fill_row,
    .row_conditions = pod_row_conditions,
};
