#include "registry/kinds/addresses.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/parts.h"

#define TAINT_NOT_READY "node.kubernetes.io/not-ready"
#define ROLE_PREFIX "node-role.kubernetes.io/"

static void set_defaults(json *node) {
    /* podCIDR is the first of podCIDRs, and wins where they differ. */
    json *spec = json_get(node, "spec");
    json *single = json_get(spec, "podCIDR");
    json *first = json_item(json_get(spec, "podCIDRs"), 0);
    if (single && !json_equals(single, first))
        json_set(spec, "podCIDRs", json_build(node->arena, "[%j]", single));
    else if (*json_text(first))
        json_set(spec, "podCIDR", first);

    json *status = json_get(node, "status");
    round_resources(json_get(status, "capacity"));
    round_resources(json_get(status, "allocatable"));
    if (!json_has(status, "allocatable"))
        json_set(status, "allocatable", json_clone(node->arena, json_get(status, "capacity")));
}

/* Nothing is scheduled to a new node until its controller has seen it ready. */
static void taint_as_not_ready(json *node) {
    json *taints = json_ensure_array(node, "spec.taints");
    JSON_EACH_ITEM(taint, taints) {
        if (text_equal(json_text_at(taint, "key"), TAINT_NOT_READY) &&
            text_equal(json_text_at(taint, "effect"), "NoSchedule"))
            return;
    }
    json_append(taints,
                json_build(node->arena, "{key: %s, effect: 'NoSchedule'}", TAINT_NOT_READY));
}

static void prepare(operation *op, json *node, const json *old) {
    (void)op;
    drop_members(node, TEXT_LIST("spec.configSource", "status.config"));
    if (!old)
        taint_as_not_ready(node);
}

static void check_taints(causes *found, const json *taints) {
    hash_map seen = {0};
    JSON_EACH_ITEM(taint, taints) {
        const field_path *path = PATH_INDEX(PATH_FIELD(NULL, "metadata.taints"), taint_index);
        check_member_name(found, path, taint, "key", name_check_qualified);
        check_member_name(found, path, taint, "value", name_check_label_value);
        if (check_required(found, path, taint, "effect"))
            check_choice(found, path, taint, "effect",
                         TEXT_LIST("NoSchedule", "PreferNoSchedule", "NoExecute"));
        if (was_seen(&seen, arena_printf(found->arena, "%s:%s", json_text_at(taint, "key"),
                                         json_text_at(taint, "effect"))))
            cause_duplicate(found, path, taint);
    }
    hash_map_free(&seen);
}

static void check_pod_networks(causes *found, const json *networks) {
    const field_path *path = PATH_FIELD(SPEC_PATH, "podCIDRs");
    check_each_name(found, path, networks, name_check_network);
    if (json_count(networks) > 1 && !is_one_of_each_family(networks))
        cause_invalid(found, path, networks, "may hold only one CIDR for each IP family");
}

static void check_update(causes *found, const json *node, const json *old) {
    hash_map seen = {0};
    JSON_EACH_ITEM(address, json_at(node, "status.addresses")) {
        if (was_seen(&seen, json_to_text(found->arena, address)))
            cause_duplicate(found, PATH_INDEX(PATH_FIELD(NULL, "status.addresses"), address_index),
                            address);
    }
    hash_map_free(&seen);

    EACH_TEXT(path, TEXT_LIST("spec.podCIDRs", "spec.providerID")) {
        if (json_has(old, *path) && has_changed(node, old, *path))
            cause_forbidden(found, PATH_FIELD(NULL, *path), "may not change once it is set");
    }
    if (has_changed(node, old, "spec.externalID"))
        cause_forbidden(found, PATH_FIELD(SPEC_PATH, "externalID"), "may not be updated");
}

static void validate(causes *found, operation *op, const json *node, const json *old) {
    (void)op;
    check_taints(found, json_at(node, "spec.taints"));
    EACH_TEXT(list, TEXT_LIST("status.capacity", "status.allocatable")) {
        JSON_EACH_MEMBER(amount, json_at(node, *list))
            check_amount(found, PATH_FIELD(PATH_FIELD(NULL, *list), amount->key), amount);
    }
    if (old)
        check_update(found, node, old);
    else
        check_pod_networks(found, json_at(node, "spec.podCIDRs"));
}

static void cell_roles(json *cells, const json *node) {
    json *roles = json_new_array(cells->arena);
    JSON_EACH_MEMBER(label, json_at(node, "metadata.labels")) {
        if (text_starts_with(label->key, ROLE_PREFIX))
            json_append(roles, json_new_text(cells->arena, label->key + strlen(ROLE_PREFIX)));
        else if (text_equal(label->key, "kubernetes.io/role") && *json_text(label->value))
            json_append(roles, label->value);
    }
    cell_joined(cells, sorted_once(roles), "", CELL_NONE);
}

static void fill_row(json *cells, const json *node, const resource *self) {
    (void)self;
    const json *ready = item_of_type(json_at(node, "status.conditions"), "Ready");
    const char *state = text_equal(json_text_at(ready, "status"), "True") ? "Ready" : "NotReady";
    cell_name(cells, node);
    cell_printf(cells, "%s%s", ready ? state : "Unknown",
                json_true_at(node, "spec.unschedulable") ? ",SchedulingDisabled" : "");
    cell_roles(cells, node);
    cell_age(cells, node);

    const json *system = json_at(node, "status.nodeInfo");
    const json *addresses = json_at(node, "status.addresses");
    cell_text(cells, json_text_at(system, "kubeletVersion"));
    cell_text_or(cells, json_text_at(item_of_type(addresses, "InternalIP"), "address"), CELL_NONE);
    cell_text_or(cells, json_text_at(item_of_type(addresses, "ExternalIP"), "address"), CELL_NONE);
    cell_text_or(cells, json_text_at(system, "osImage"), CELL_UNKNOWN);
    cell_text_or(cells, json_text_at(system, "kernelVersion"), CELL_UNKNOWN);
    cell_text_or(cells, json_text_at(system, "containerRuntimeVersion"), CELL_UNKNOWN);
}

static const table_column columns[] = {
    NAME_COLUMN,
    {"Status"},
    {"Roles"},
    AGE_COLUMN,
    {"Version"},
    {"Internal-IP", .priority = 1},
    {"External-IP", .priority = 1},
    {"OS-Image", .priority = 1},
    {"Kernel-Version", .priority = 1},
    {"Container-Runtime", .priority = 1},
    {0},
};

const kind_rules node_rules = {
    .group = "",
    .kind = "Node",
    .keeps_status_on_create = true,
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = validate,
    .fields = (const selectable_field[]){{"spec.unschedulable", .absent = "false"}, {0}},
    .columns = columns,
    .fill_row = fill_row,
};
