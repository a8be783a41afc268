#include "registry/kinds/pod/parts.h"

#include "registry/kinds/cells.h"
#include "registry/metadata.h"

enum {
    THOUSANDTH_EXPONENT = -3
};

const char *const pod_container_lists[] = {"initContainers", "containers", "ephemeralContainers",
                                           NULL};

bool pod_phase_is_final(const json *pod) {
    return text_is_one_of(json_text_at(pod, "status.phase"), TEXT_LIST("Failed", "Succeeded"));
}

json *find_condition(const json *object, const char *type) {
    return item_of_type(json_at(object, "status.conditions"), type);
}

bool condition_is_true(const json *object, const char *type) {
    return text_at_is(find_condition(object, type), "status", "True");
}

void pod_set_condition(json *pod, const char *type, const char *status, const char *reason,
                       const char *message) {
    json *condition = find_condition(pod, type);
    if (!condition)
        condition = json_append(json_ensure_array(pod, "status.conditions"),
                                json_build(pod->arena, "{type: %s}", type));
    if (!text_at_is(condition, "status", status))
        json_set(condition, "lastTransitionTime", json_now(pod->arena));
    json_set(condition, "lastProbeTime", json_new_null(pod->arena));
    json_set_text(condition, "status", status);
    json_set_text(condition, "reason", reason);
    json_set_text(condition, "message", message);
}

quantity quantity_of(const json *value) {
    quantity result;
    quantity_parse(&result, json_text(value));
    return result;
}

int compare_quantities(const json *a, const json *b) {
    quantity first = quantity_of(a);
    quantity second = quantity_of(b);
    return quantity_compare(&first, &second);
}

void round_resources(json *list) {
    JSON_EACH_MEMBER(member, list) {
        if (!strpbrk(json_text(member->value), ".-nu")) /* then it is a whole thousandth */
            continue;
        quantity amount = quantity_of(member->value);
        if (amount.exponent >= THOUSANDTH_EXPONENT)
            continue;
        quantity_round_up(&amount, THOUSANDTH_EXPONENT);
        member->value = json_new_text(list->arena, quantity_to_text(&amount).text);
    }
}

bool is_pod_level_resource(const char *name) {
    return text_is_one_of(name, TEXT_LIST("cpu", "memory")) || is_huge_pages(name);
}

static json *sum_of(const json *a, json *b) {
    if (!a)
        return b;
    quantity sum = quantity_of(a);
    quantity addend = quantity_of(b);
    quantity_add(&sum, &addend);
    return json_new_text(b->arena, quantity_to_text(&sum).text);
}

/* Sets each resource of `list` in `result` to its sum with that in `base`, if that is more. */
static void raise_to_sum(json *result, const json *base, const json *list) {
    JSON_EACH_MEMBER(member, list) {
        if (!is_pod_level_resource(member->key))
            continue;
        json *sum = sum_of(json_get(base, member->key), member->value);
        const json *so_far = json_get(result, member->key);
        if (!so_far || compare_quantities(sum, so_far) > 0)
            json_set(result, member->key, sum);
    }
}

json *pod_total_resources(const json *spec, const char *side) {
    json *running = json_new_object(spec->arena);
    json *peak = json_new_object(spec->arena);
    JSON_EACH_ITEM(container, json_get(spec, "initContainers"))
        raise_to_sum(is_sidecar(container) ? running : peak, running,
                     json_get(json_get(container, "resources"), side));
    JSON_EACH_ITEM(container, json_get(spec, "containers"))
        raise_to_sum(running, running, json_get(json_get(container, "resources"), side));
    raise_to_sum(peak, NULL, running);
    return peak;
}

typedef struct qos_tally {
    bool asks_for_any;
    bool is_guaranteed;
} qos_tally;

static bool is_positive(const quantity *amount) {
    return amount->length > 0 && !amount->is_negative;
}

static void tally_qos(qos_tally *tally, const json *resources) {
    EACH_TEXT(name, TEXT_LIST("cpu", "memory")) {
        if (tally->asks_for_any && !tally->is_guaranteed)
            return;
        quantity request = quantity_of(json_get(json_get(resources, "requests"), *name));
        quantity limit = quantity_of(json_get(json_get(resources, "limits"), *name));
        tally->asks_for_any |= is_positive(&request) || is_positive(&limit);
        tally->is_guaranteed &= is_positive(&limit) && quantity_compare(&request, &limit) == 0;
    }
}

const char *pod_qos_class(const json *spec) {
    qos_tally tally = {.is_guaranteed = true};
    if (json_has(spec, "resources")) {
        tally_qos(&tally, json_get(spec, "resources"));
    } else {
        EACH_TEXT(list, TEXT_LIST("containers", "initContainers")) {
            JSON_EACH_ITEM(container, json_get(spec, *list))
                tally_qos(&tally, json_get(container, "resources"));
        }
    }
    if (!tally.asks_for_any)
        return "BestEffort";
    return tally.is_guaranteed ? "Guaranteed" : "Burstable";
}

json *app_armor_profile_of(arena *arena, const char *annotation) {
    static const char local[] = "localhost/";
    if (text_equal(annotation, "unconfined"))
        return json_build(arena, "{type: 'Unconfined'}");
    if (text_equal(annotation, "runtime/default"))
        return json_build(arena, "{type: 'RuntimeDefault'}");
    if (!text_starts_with(annotation, local) || text_equal(annotation, local))
        return NULL;
    return json_build(arena, "{type: 'Localhost', localhostProfile: %s}",
                      annotation + strlen(local));
}

bool has_key_with_prefix(const json *map, const char *prefix) {
    JSON_EACH_MEMBER(member, map) {
        if (text_starts_with(member->key, prefix))
            return true;
    }
    return false;
}

void copy_node_affinity(json *spec, const json *from) {
    json_copy_at(spec, from, "affinity.nodeAffinity");
    if (json_count(json_get(spec, "affinity")) == 0 && json_count(json_get(from, "affinity")) == 0)
        json_copy_at(spec, from, "affinity");
}

const char *toleration_identity(arena *arena, const json *toleration) {
    json *copy = json_clone(arena, toleration);
    json_remove(copy, "tolerationSeconds");
    return json_to_text(arena, copy);
}
