#include "digest.h"

#include "hash_map.h"

enum {
    MOST_NAMED_PODS = 400 /* with more, the page gets only counts */
};

static bool is_ready(const lw_object *object) {
    const lw_object *conditions = lw_object_get(object, "/status/conditions");
    for (size_t i = 0; i < lw_object_count(conditions); i++) {
        const lw_object *condition = lw_object_item(conditions, i);
        if (text_equal(lw_object_string(condition, "/type", NULL), "Ready"))
            return text_equal(lw_object_string(condition, "/status", NULL), "True");
    }
    return false;
}

static const char *state_of(const lw_object *pod) {
    const char *phase = lw_object_string(pod, "/status/phase", NULL);
    if (lw_object_has(pod, "/metadata/deletionTimestamp"))
        return "terminating";
    if (text_equal(phase, "Failed"))
        return "failed";
    if (text_equal(phase, "Succeeded"))
        return "succeeded";
    return is_ready(pod) ? "ready" : "pending";
}

typedef struct places {
    json *all;
    hash_map by_name;
} places;

static json *add_place(places *self, const char *name, const char *state) {
    json *place =
        json_build(self->all->arena, "{counts: {}, name: %s, pods: [], state: %s}", name, state);
    hash_map_put(&self->by_name, name, place);
    return json_append(self->all, place);
}

static void add_pod(places *self, const lw_object *pod, bool is_named) {
    const char *node = lw_object_string(pod, "/spec/nodeName", "");
    const char *owner = lw_object_string(pod, "/metadata/ownerReferences/0/name", "");
    const char *state = state_of(pod);
    json *place = hash_map_get(&self->by_name, node);
    if (!place)
        place = add_place(self, node, *node ? "missing" : "unscheduled");
    json *counts = json_get(place, "counts");
    json_set_integer(counts, state, json_integer_at(counts, state, 0) + 1);
    if (is_named)
        json_append(json_get(place, "pods"),
                    json_build(place->arena, "{name: %s, namespace: %s, owner: %s, state: %s}",
                               lw_object_name(pod), lw_object_namespace(pod), owner, state));
}

json *ui_digest_placement(arena *arena, const lw_snapshot *nodes, const lw_snapshot *pods) {
    places self = {json_new_array(arena)};
    for (size_t i = 0; i < lw_snapshot_count(nodes); i++) {
        const lw_object *node = lw_snapshot_item(nodes, i);
        bool is_cordoned = lw_object_boolean(node, "/spec/unschedulable", false);
        const char *ready_state = is_cordoned ? "cordoned" : "ready";
        add_place(&self, lw_object_name(node), is_ready(node) ? ready_state : "not ready");
    }
    bool are_named = lw_snapshot_count(pods) <= MOST_NAMED_PODS;
    for (size_t i = 0; i < lw_snapshot_count(pods); i++)
        add_pod(&self, lw_snapshot_item(pods, i), are_named);
    hash_map_free(&self.by_name);
    return json_build(arena, "{named: %b, places: %j}", are_named, self.all);
}
