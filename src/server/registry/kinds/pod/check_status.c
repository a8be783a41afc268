#include "registry/kinds/pod/check.h"

static void check_condition(causes *found, const field_path *path, const json *condition) {
    check_not_negative(found, path, condition, "observedGeneration");
    check_name(found, PATH_FIELD(path, "Type"), json_text_at(condition, "type"),
               name_check_qualified);
}

static void check_addresses(causes *found, const field_path *path, const json *entries) {
    json *addresses = json_new_array(found->arena);
    JSON_EACH_ITEM(entry, entries)
        json_append(addresses, json_get(entry, "ip"));
    check_each_name(found, path, addresses, name_check_address);
    if (json_count(addresses) > 1 && !is_one_of_each_family(addresses))
        cause_invalid(found, path, entries, "may have only one address of each IP family");
}

/* A container that has ended for good stays so. Sidecars always start again. */
static void check_ended_stay_ended(causes *found, const json *pod, const json *old,
                                   const char *list, const char *policy) {
    if (text_equal(policy, "Always"))
        return;
    hash_map revived = {0};
    JSON_EACH_ITEM(container, json_get(json_get(pod, "status"), list)) {
        if (!json_has(container, "state.terminated"))
            was_seen(&revived, json_text_at(container, "name"));
    }
    JSON_EACH_ITEM(container, json_at(pod, "spec.initContainers")) {
        if (is_sidecar(container))
            hash_map_remove(&revived, json_text_at(container, "name"));
    }
    JSON_EACH_ITEM(before, json_get(json_get(old, "status"), list)) {
        const json *end = json_at(before, "state.terminated");
        bool may_retry =
            text_equal(policy, "OnFailure") && json_integer_at(end, "exitCode", 0) != 0;
        if (end && !may_retry && hash_map_get(&revived, json_text_at(before, "name")))
            cause_forbidden(
                found, PATH_FIELD(PATH_INDEX(PATH_FIELD(STATUS_PATH, list), before_index), "state"),
                "may not be transitioned to non-terminated state");
    }
    hash_map_free(&revived);
}

void check_pod_status(causes *found, const json *pod, const json *old) {
    const json *status = json_get(pod, "status");
    check_items(found, STATUS_PATH, status, "conditions", check_condition);
    check_member_name(found, STATUS_PATH, status, "nominatedNodeName", name_check_dns_subdomain);
    check_not_negative(found, STATUS_PATH, status, "observedGeneration");
    check_immutable(found, STATUS_PATH, status, json_get(old, "status"), "qosClass");
    check_member(found, STATUS_PATH, status, "podIPs", check_addresses);
    check_member(found, STATUS_PATH, status, "hostIPs", check_addresses);
    const json *first = json_item(json_get(status, "hostIPs"), 0);
    if (first && !text_at_is(first, "ip", json_text_at(status, "hostIP")))
        refuse_member(found, PATH_INDEX(PATH_FIELD(STATUS_PATH, "hostIPs"), 0), first, "ip",
                      "must be equal to `hostIP`");

    const char *policy = json_text_at(pod, "spec.restartPolicy");
    check_ended_stay_ended(found, pod, old, "containerStatuses", policy);
    check_ended_stay_ended(found, pod, old, "initContainerStatuses", policy);
    check_ended_stay_ended(found, pod, old, "ephemeralContainerStatuses", "Never");
}
