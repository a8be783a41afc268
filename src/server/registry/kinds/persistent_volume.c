#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/default_table.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/check.h"
#include "registry/kinds/volume.h"
#include "registry/metadata.h"

static const char *const access_modes[] = {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany",
                                           "ReadWriteOncePod", NULL};

static const default_rule source_defaults[] = {
    {"azureDisk", INSIDE({"cachingMode", OR_TEXT("ReadWrite")}, {"fsType", OR_TEXT("ext4")},
                         {"readOnly", OR_BOOLEAN(false)}, {"kind", OR_TEXT("Shared")})},
    {"hostPath", INSIDE({"type", OR_TEXT("")})},
    {"iscsi", INSIDE({"iscsiInterface", OR_TEXT("default")})},
    {"rbd", INSIDE({"pool", OR_TEXT("rbd")}, {"user", OR_TEXT("admin")},
                   {"keyring", OR_TEXT("/etc/ceph/keyring")})},
    {"scaleIO", INSIDE({"storageMode", OR_TEXT("ThinProvisioned")}, {"fsType", OR_TEXT("xfs")})},
    {0},
};

void default_persistent_volume_spec(json *spec) {
    round_resources(json_get(spec, "capacity"));
    apply_default_table(spec, source_defaults);
}

static void set_defaults(json *volume) {
    json *spec = json_get(volume, "spec");
    default_text(spec, "persistentVolumeReclaimPolicy", "Retain");
    default_text(spec, "volumeMode", "Filesystem");
    default_persistent_volume_spec(spec);
    default_text(json_get(volume, "status"), "phase", "Pending");
}

static void warn_of_deprecated(operation *op, const json *spec) {
    EACH_TEXT(source, TEXT_LIST("cephfs", "glusterfs", "photonPersistentDisk", "rbd", "scaleIO",
                                "storageos")) {
        if (json_has(spec, *source))
            operation_warn(op, "spec.%s: deprecated; Kubernetes no longer has this plugin",
                           *source);
    }
    if (text_at_is(spec, "persistentVolumeReclaimPolicy", "Recycle"))
        operation_warn(op, "spec.persistentVolumeReclaimPolicy: Recycle is deprecated");
}

static void prepare(operation *op, json *volume, const json *old) {
    static const char since[] = "lastPhaseTransitionTime";
    json *status = json_get(volume, "status");
    const json *before = json_get(old, "status");
    if (!old) {
        add_finalizer(volume, "kubernetes.io/pv-protection");
        json_set_text(status, "phase", "Pending");
    }
    if (!*op->subresource)
        warn_of_deprecated(op, json_get(volume, "spec"));
    if (!json_has(status, since) || !has_changed(status, before, since))
        json_set(status, since,
                 has_changed(status, before, "phase") ? json_now(op->arena)
                                                      : json_get(before, since));
}

void check_volume_modes(causes *found, const field_path *path, const json *spec) {
    const json *modes = json_get(spec, "accessModes");
    bool has_shared = false;
    check_required(found, path, spec, "accessModes");
    JSON_EACH_ITEM(mode, modes) {
        if (!text_is_one_of(json_text(mode), access_modes))
            cause_unsupported(found, PATH_FIELD(path, "accessModes"), mode, access_modes);
        else
            has_shared |= !text_equal(json_text(mode), "ReadWriteOncePod");
    }
    if (has_shared && json_contains_text(modes, "ReadWriteOncePod"))
        cause_forbidden(found, PATH_FIELD(path, "accessModes"),
                        "may not use ReadWriteOncePod with other access modes");
    check_choice(found, path, spec, "volumeMode", TEXT_LIST("Block", "Filesystem"));
}

/* The members that say where the data is. There should be one. */
static json *sources_of(arena *arena, const json *volume) {
    json *sources = json_clone(arena, json_get(volume, "spec"));
    drop_members(sources, TEXT_LIST("accessModes", "capacity", "claimRef", "mountOptions",
                                    "nodeAffinity", "persistentVolumeReclaimPolicy",
                                    "storageClassName", "volumeAttributesClassName", "volumeMode"));
    return sources;
}

static void check_source(causes *found, const json *volume) {
    static const struct {
        const char *source;
        const char *required[3];
    } needs[] = {
        {"csi", {"driver", "volumeHandle"}},
        {"hostPath", {"path"}},
        {"local", {"path"}},
        {"nfs", {"server", "path"}},
    };
    const json *sources = sources_of(found->arena, volume);
    if (json_count(sources) == 0)
        cause_required(found, SPEC_PATH, "must specify a volume type");
    JSON_EACH_MEMBER(source, sources) {
        const char *first = json_has(sources, "hostPath") ? "hostPath" : sources->members->key;
        if (!text_equal(source->key, first))
            cause_forbidden(found, PATH_FIELD(SPEC_PATH, source->key),
                            "may not specify more than 1 volume type");
    }
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        const json *source = json_get(sources, needs[i].source);
        for (const char *const *key = needs[i].required; source && *key; key++)
            check_required(found, PATH_FIELD(SPEC_PATH, needs[i].source), source, *key);
    }
    if (json_has(sources, "local"))
        check_required(found, SPEC_PATH, json_get(volume, "spec"), "nodeAffinity");
    const field_path *affinity_path = PATH_FIELD(SPEC_PATH, "nodeAffinity");
    const json *affinity = json_at(volume, "spec.nodeAffinity");
    if (affinity && check_required(found, affinity_path, affinity, "required"))
        check_member(found, affinity_path, affinity, "required", check_node_selector);
}

static void check_update(causes *found, const json *volume, const json *old) {
    json *sources = sources_of(found->arena, volume);
    if (!json_has(old, "spec.csi.controllerExpandSecretRef"))
        json_remove(json_get(sources, "csi"), "controllerExpandSecretRef");
    if (!json_equals(sources, sources_of(found->arena, old)))
        cause_forbidden(found, PATH_FIELD(SPEC_PATH, "persistentvolumesource"),
                        "is immutable after creation");
    check_immutable(found, NULL, json_get(volume, "spec"), json_get(old, "spec"), "volumeMode");
}

static void validate(causes *found, operation *op, const json *volume, const json *old) {
    (void)op;
    const json *spec = json_get(volume, "spec");
    const json *capacity = json_get(spec, "capacity");
    const field_path *path = PATH_FIELD(SPEC_PATH, "capacity");
    check_required(found, SPEC_PATH, spec, "capacity");
    if (json_count(capacity) != 1 || !json_has(capacity, "storage"))
        cause_unsupported(found, path, capacity, TEXT_LIST("storage"));
    JSON_EACH_MEMBER(amount, capacity)
        check_positive_amount(found, PATH_KEY(path, amount->key), amount->value);

    check_volume_modes(found, SPEC_PATH, spec);
    check_choice(found, SPEC_PATH, spec, "persistentVolumeReclaimPolicy",
                 TEXT_LIST("Delete", "Recycle", "Retain"));
    check_member_name(found, SPEC_PATH, spec, "storageClassName", name_check_dns_subdomain);
    check_source(found, volume);
    if (old)
        check_update(found, volume, old);
}

const char *storage_class_of(const json *object) {
    const json *annotated = annotation_of(object, STORAGE_CLASS_ANNOTATION);
    return json_text(annotated ? annotated : json_at(object, "spec.storageClassName"));
}

void cell_phase(json *cells, const json *object) {
    bool is_leaving = json_has(object, "metadata.deletionTimestamp");
    cell_text(cells, is_leaving ? "Terminating" : json_text_at(object, "status.phase"));
}

void cell_access_modes(json *cells, const json *modes) {
    static const char *const short_names[] = {"RWO", "ROX", "RWX", "RWOP"};
    json *shown = json_new_array(cells->arena);
    for (size_t i = 0; i < COUNT_OF(short_names); i++) {
        if (json_contains_text(modes, access_modes[i]))
            json_append(shown, json_new_text(cells->arena, short_names[i]));
    }
    cell_joined(cells, shown, "", "");
}

static void fill_row(json *cells, const json *volume, const resource *self) {
    (void)self;
    const json *spec = json_get(volume, "spec");
    const json *claim = json_get(spec, "claimRef");
    cell_name(cells, volume);
    cell_text(cells, json_text_at(spec, "capacity.storage"));
    cell_access_modes(cells, json_get(spec, "accessModes"));
    cell_text(cells, json_text_at(spec, "persistentVolumeReclaimPolicy"));
    cell_phase(cells, volume);
    cell_printf(cells, "%s%s%s", json_text_at(claim, "namespace"), claim ? "/" : "",
                json_text_at(claim, "name"));
    cell_text(cells, storage_class_of(volume));
    cell_value_or(cells, json_get(spec, "volumeAttributesClassName"), CELL_UNSET);
    cell_text(cells, json_text_at(volume, "status.reason"));
    cell_age(cells, volume);
    cell_text(cells, json_text_at(spec, "volumeMode"));
}

static const table_column columns[] = {
    NAME_COLUMN,
    {"Capacity"},
    {"Access Modes"},
    {"Reclaim Policy"},
    {"Status"},
    {"Claim"},
    {"StorageClass"},
    {"VolumeAttributesClass"},
    {"Reason"},
    AGE_COLUMN,
    {"VolumeMode", .priority = 1},
    {0},
};

const kind_rules persistent_volume_rules = {
    .group = "",
    .kind = "PersistentVolume",
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = validate,
    .returns_deleted = true,
    .columns = columns,
    .fill_row = fill_row,
};
