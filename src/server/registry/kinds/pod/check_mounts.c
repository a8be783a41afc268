/* A container's volumeMounts and volumeDevices. */
#include "registry/kinds/pod/check.h"

typedef struct usage {
    hash_map names;
    hash_map paths;
} usage;

static void usage_free(usage *self) {
    hash_map_free(&self->names);
    hash_map_free(&self->paths);
}

/* NULL if the pod has no valid volume of that name. */
static const json *check_volume_name(causes *found, const field_path *path, const json *use,
                                     const pod_scope *scope) {
    const json *volume = hash_map_get(&scope->volumes, json_text_at(use, "name"));
    if (!volume) {
        check_required(found, path, use, "name");
        cause_not_found(found, PATH_FIELD(path, "name"), json_get(use, "name"));
    }
    return volume;
}

/* The reference gives these causes no index, so `path` is that of the list. */
static void check_mount_options(causes *found, const field_path *path, const json *mount,
                                const json *container) {
    check_member_name(found, path, mount, "subPath", name_check_relative_path);
    check_member_name(found, path, mount, "subPathExpr", name_check_relative_path);
    check_choice(found, path, mount, "mountPropagation",
                 TEXT_LIST("Bidirectional", "HostToContainer", "None"));
    check_choice(found, path, mount, "recursiveReadOnly",
                 TEXT_LIST("Disabled", "Enabled", "IfPossible"));

    const char *propagation = json_text_at(mount, "mountPropagation");
    if (text_equal(propagation, "Bidirectional") &&
        !json_true_at(container, "securityContext.privileged"))
        cause_forbidden(found, PATH_FIELD(path, "mountPropagation"),
                        "Bidirectional is only for privileged containers");
    if (text_is_one_of(json_text_at(mount, "recursiveReadOnly"),
                       TEXT_LIST("Enabled", "IfPossible")) &&
        (!json_true_at(mount, "readOnly") || !text_is_one_of(propagation, TEXT_LIST("", "None"))))
        cause_forbidden(found, PATH_FIELD(path, "recursiveReadOnly"),
                        "needs readOnly, and no mountPropagation but None");
}

static void check_devices(causes *found, const field_path *list_path, const json *devices,
                          const pod_scope *scope, usage *used) {
    JSON_EACH_ITEM(device, devices) {
        const field_path *path = PATH_INDEX(list_path, device_index);
        const json *volume = check_volume_name(found, path, device, scope);
        if (volume && !json_has(volume, "persistentVolumeClaim") && !json_has(volume, "ephemeral"))
            refuse_member(found, path, device, "name", "must name a claim or an ephemeral volume");
        if (was_seen(&used->names, json_text_at(device, "name")))
            refuse_member(found, path, device, "name", "must be unique among mounts and devices");
        check_required_name(found, path, device, "devicePath", name_check_no_backsteps);
        if (was_seen(&used->paths, json_text_at(device, "devicePath")))
            refuse_member(found, path, device, "devicePath",
                          "must be unique among mounts and devices");
    }
}

void check_mounts(causes *found, const field_path *path, const json *container,
                  const pod_scope *scope) {
    const field_path *list_path = PATH_FIELD(path, "volumeMounts");
    const json *devices = json_get(container, "volumeDevices");
    usage by_devices = {0};
    JSON_EACH_ITEM(device, devices) {
        was_seen(&by_devices.names, json_text_at(device, "name"));
        was_seen(&by_devices.paths, json_text_at(device, "devicePath"));
    }

    usage by_mounts = {0};
    JSON_EACH_ITEM(mount, json_get(container, "volumeMounts")) {
        const field_path *own_path = PATH_INDEX(list_path, mount_index);
        const char *name = json_text_at(mount, "name");
        const char *place = json_text_at(mount, "mountPath");
        check_volume_name(found, own_path, mount, scope);
        check_required(found, own_path, mount, "mountPath");
        if (was_seen(&by_mounts.paths, place) || hash_map_get(&by_devices.paths, place))
            refuse_member(found, own_path, mount, "mountPath", "must be unique");
        if (hash_map_get(&by_devices.names, name)) {
            was_seen(&by_mounts.names, name);
            refuse_member(found, own_path, mount, "name", "must not be in volumeDevices too");
        }
        if (json_has(mount, "subPath") && json_has(mount, "subPathExpr"))
            refuse_member(found, own_path, mount, "subPathExpr", "may not be set beside subPath");
        check_mount_options(found, list_path, mount, container);
    }
    check_devices(found, PATH_FIELD(path, "volumeDevices"), devices, scope, &by_mounts);
    usage_free(&by_devices);
    usage_free(&by_mounts);
}
