#include "registry/kinds/pod/check.h"

#include <inttypes.h>

#define PROBES_AND_HOOKS "lifecycle", "livenessProbe", "readinessProbe", "startupProbe"

static void check_ports(causes *found, const field_path *container_path, const json *container) {
    hash_map names = {0};
    JSON_EACH_ITEM(port, json_get(container, "ports")) {
        const field_path *path = PATH_INDEX(PATH_FIELD(container_path, "ports"), port_index);
        const char *name = json_text_at(port, "name");
        if (*name && name_check_port(name))
            refuse_member(found, path, port, "name", name_check_port(name));
        else if (*name && was_seen(&names, name))
            cause_duplicate(found, PATH_FIELD(path, "name"), json_get(port, "name"));
        if (json_integer_at(port, "containerPort", 0) == 0)
            cause_required(found, PATH_FIELD(path, "containerPort"), NULL);
        else
            check_range(found, path, port, "containerPort", 1, HIGHEST_PORT);
        check_range(found, path, port, "hostPort", 1, HIGHEST_PORT);
        check_choice(found, path, port, "protocol", PORT_PROTOCOLS);
    }
    hash_map_free(&names);
}

/* `taken` holds the host ports of the containers that run at the same time. */
static void check_host_ports(causes *found, const field_path *container_path, const json *container,
                             hash_map *taken, bool has_host_network) {
    JSON_EACH_ITEM(port, json_get(container, "ports")) {
        const field_path *path = PATH_INDEX(PATH_FIELD(container_path, "ports"), port_index);
        int64_t number = json_integer_at(port, "hostPort", 0);
        if (number == 0)
            continue;
        const char *key =
            arena_printf(found->arena, "%s/%s/%" PRId64, json_text_at(port, "protocol"),
                         json_text_at(port, "hostIP"), number);
        if (was_seen(taken, key))
            cause_duplicate(found, PATH_FIELD(path, "hostPort"), json_new_text(found->arena, key));
        if (has_host_network && number != json_integer_at(port, "containerPort", 0))
            refuse_member(found, path, port, "hostPort",
                          "must match `containerPort` when `hostNetwork` is true");
    }
}

/* The cause is the list's, whichever item has it. */
static void check_resize_choice(causes *found, const field_path *path, const json *value,
                                const char *const *choices) {
    if (!*json_text(value))
        cause_required(found, path, NULL);
    else if (!text_is_one_of(json_text(value), choices))
        cause_unsupported(found, path, value, choices);
}

static void check_resize_policy(causes *found, const field_path *path, const json *policies,
                                const json *spec) {
    hash_map names = {0};
    JSON_EACH_ITEM(policy, policies) {
        const json *name = json_get(policy, "resourceName");
        const json *restart = json_get(policy, "restartPolicy");
        if (was_seen(&names, json_text(name)))
            cause_duplicate(found, PATH_INDEX(path, policy_index), name);
        check_resize_choice(found, path, name, TEXT_LIST("cpu", "memory"));
        check_resize_choice(found, path, restart, TEXT_LIST("NotRequired", "RestartContainer"));
        if (text_at_is(spec, "restartPolicy", "Never") &&
            !text_equal(json_text(restart), "NotRequired"))
            cause_invalid(found, path, restart, "must be NotRequired if the pod never restarts");
    }
    hash_map_free(&names);
}

/* `names` holds those of the containers before it. */
static void check_container(causes *found, const field_path *path, const json *container,
                            const pod_scope *scope, hash_map *names) {
    check_required_name(found, path, container, "name", name_check_dns_label);
    if (was_seen(names, json_text_at(container, "name")))
        cause_duplicate(found, PATH_FIELD(path, "name"), json_get(container, "name"));
    check_required(found, path, container, "image");
    check_choice(found, path, container, "imagePullPolicy",
                 TEXT_LIST("Always", "IfNotPresent", "Never"));
    check_choice(found, path, container, "terminationMessagePolicy",
                 TEXT_LIST("File", "FallbackToLogsOnError"));
    check_ports(found, path, container);
    check_environment(found, path, container);
    check_mounts(found, path, container, scope);
    check_container_resources(found, PATH_FIELD(path, "resources"),
                              json_get(container, "resources"), scope);
    check_resize_policy(found, PATH_FIELD(path, "resizePolicy"),
                        json_get(container, "resizePolicy"), scope->spec);
}

static void check_ordinary_containers(causes *found, const field_path *list_path,
                                      const pod_scope *scope, hash_map *names) {
    hash_map host_ports = {0};
    JSON_EACH_ITEM(container, json_get(scope->spec, "containers")) {
        const field_path *path = PATH_INDEX(list_path, container_index);
        check_container(found, path, container, scope, names);
        check_probes(found, path, container, scope->spec);
        check_host_ports(found, path, container, &host_ports,
                         json_true_at(scope->spec, "hostNetwork"));
    }
    hash_map_free(&host_ports);
}

static void check_init_containers(causes *found, const field_path *list_path,
                                  const pod_scope *scope, hash_map *names) {
    JSON_EACH_ITEM(container, json_get(scope->spec, "initContainers")) {
        const field_path *path = PATH_INDEX(list_path, container_index);
        check_container(found, path, container, scope, names);
        hash_map host_ports = {0};
        check_host_ports(found, path, container, &host_ports, false);
        hash_map_free(&host_ports);
        if (is_sidecar(container))
            check_probes(found, path, container, scope->spec);
        else
            forbid_members(found, path, container, TEXT_LIST(PROBES_AND_HOOKS),
                           "may not be set for init containers without restartPolicy=Always");
    }
}

#define NOT_FOR_EPHEMERAL "cannot be set for an ephemeral container"

static void forbid_sub_paths(causes *found, const field_path *path, const json *mount) {
    forbid_members(found, path, mount, TEXT_LIST("subPath", "subPathExpr"), NOT_FOR_EPHEMERAL);
}

static void check_ephemeral_containers(causes *found, const field_path *list_path,
                                       const pod_scope *scope, hash_map *names) {
    const json *containers = json_get(scope->spec, "ephemeralContainers");
    JSON_EACH_ITEM(container, containers) {
        const json *target = json_get(container, "targetContainerName");
        if (target && !hash_map_get(names, json_text(target)))
            cause_not_found(
                found, PATH_FIELD(PATH_INDEX(list_path, container_index), "targetContainerName"),
                target);
    }
    JSON_EACH_ITEM(container, containers) {
        const field_path *path = PATH_INDEX(list_path, container_index);
        check_container(found, path, container, scope, names);
        forbid_members(found, path, container, TEXT_LIST("ports", "resizePolicy", PROBES_AND_HOOKS),
                       NOT_FOR_EPHEMERAL);
        if (json_count(json_get(container, "resources")) > 0)
            cause_forbidden(found, PATH_FIELD(path, "resources"), NOT_FOR_EPHEMERAL);
        check_items(found, path, container, "volumeMounts", forbid_sub_paths);
    }
}

void check_containers(causes *found, const field_path *path, const pod_scope *scope) {
    hash_map names = {0};
    check_required(found, path, scope->spec, "containers");
    check_ordinary_containers(found, PATH_FIELD(path, "containers"), scope, &names);
    check_init_containers(found, PATH_FIELD(path, "initContainers"), scope, &names);
    check_ephemeral_containers(found, PATH_FIELD(path, "ephemeralContainers"), scope, &names);
    hash_map_free(&names);
}
