/* storage.k8s.io: classes of volumes, and what CSI drivers keep in the API. */
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/default_class.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/volume.h"

#define GROUP "storage.k8s.io"

static void forbid_changes(causes *found, const json *object, const json *old,
                           const char *const *keys) {
    for (const char *const *key = keys; old && *key; key++) {
        if (has_changed(object, old, *key))
            cause_forbidden(found, PATH_FIELD(NULL, *key), "updates to %s are forbidden", *key);
    }
}

static void set_class_defaults(json *class) {
    default_text(class, "reclaimPolicy", "Delete");
    default_text(class, "volumeBindingMode", "Immediate");
}

static void validate_class(causes *found, operation *op, const json *class, const json *old) {
    if (check_required(found, NULL, class, "provisioner"))
        check_name(found, PATH_FIELD(NULL, "provisioner"),
                   lower_case(op->arena, json_text_at(class, "provisioner")), name_check_qualified);
    check_choice(found, NULL, class, "reclaimPolicy", TEXT_LIST("Delete", "Retain"));
    check_choice(found, NULL, class, "volumeBindingMode",
                 TEXT_LIST("Immediate", "WaitForFirstConsumer"));
    forbid_changes(found, class, old, TEXT_LIST("parameters", "provisioner", "reclaimPolicy"));
    check_immutable(found, NULL, class, old, "volumeBindingMode");
}

static void fill_class_row(json *cells, const json *class, const resource *self) {
    (void)self;
    cell_printf(cells, "%s%s", json_text_at(class, "metadata.name"),
                is_default_storage_class(class) ? " (default)" : "");
    cell_text(cells, json_text_at(class, "provisioner"));
    cell_text(cells, json_text_at(class, "reclaimPolicy"));
    cell_text(cells, json_text_at(class, "volumeBindingMode"));
    cell_boolean(cells, json_true_at(class, "allowVolumeExpansion"));
    cell_age(cells, class);
}

const kind_rules storage_class_rules = {
    .group = GROUP,
    .kind = "StorageClass",
    .set_defaults = set_class_defaults,
    .validate = validate_class,
    .returns_deleted = true,
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"Provisioner"},
                                      {"ReclaimPolicy"},
                                      {"VolumeBindingMode"},
                                      {"AllowVolumeExpansion"},
                                      AGE_COLUMN,
                                      {0}},
    .fill_row = fill_class_row,
};

static void prepare_attributes(operation *op, json *class, const json *old) {
    (void)op;
    if (!old)
        add_finalizer(class, "kubernetes.io/vac-protection");
}

static void validate_attributes(causes *found, operation *op, const json *class, const json *old) {
    (void)op;
    check_required(found, NULL, class, "driverName");
    check_required(found, NULL, class, "parameters");
    forbid_changes(found, class, old, TEXT_LIST("driverName", "parameters"));
}

static void fill_attributes_row(json *cells, const json *class, const resource *self) {
    (void)self;
    cell_name(cells, class);
    cell_text(cells, json_text_at(class, "driverName"));
    cell_age(cells, class);
}

const kind_rules volume_attributes_class_rules = {
    .group = GROUP,
    .kind = "VolumeAttributesClass",
    .prepare = prepare_attributes,
    .validate = validate_attributes,
    .returns_deleted = true,
    .columns = (const table_column[]){NAME_COLUMN, {"DriverName"}, AGE_COLUMN, {0}},
    .fill_row = fill_attributes_row,
};

static void set_driver_defaults(json *driver) {
    json *spec = json_get(driver, "spec");
    default_boolean(spec, "attachRequired", true);
    EACH_TEXT(key,
              TEXT_LIST("podInfoOnMount", "storageCapacity", "requiresRepublish", "seLinuxMount"))
        default_boolean(spec, *key, false);
    default_text(spec, "fsGroupPolicy", "ReadWriteOnceWithFSType");
    if (!json_has(spec, "volumeLifecycleModes"))
        json_set(spec, "volumeLifecycleModes", json_build(driver->arena, "['Persistent']"));
}

/* A driver has no generation until its spec first changes, unless its creator chose one. The
 * largest wraps round, and validation refuses the result. */
static void prepare_driver(operation *op, json *driver, const json *old) {
    (void)op;
    json_remove(json_get(driver, "spec"), "nodeAllocatableUpdatePeriodSeconds");
    if (old && has_changed(driver, old, "spec"))
        json_set_integer(json_get(driver, "metadata"), "generation",
                         (int64_t)((uint64_t)json_integer_at(old, "metadata.generation", 0) + 1));
}

static void validate_driver(causes *found, operation *op, const json *driver, const json *old) {
    (void)op;
    check_choice(found, SPEC_PATH, json_get(driver, "spec"), "fsGroupPolicy",
                 TEXT_LIST("File", "None", "ReadWriteOnceWithFSType"));
    if (old)
        check_unchanged(found, PATH_FIELD(SPEC_PATH, "attachedRequired"),
                        json_at(driver, "spec.attachRequired"),
                        json_at(old, "spec.attachRequired"));
    check_all_immutable(found, NULL, driver, old, TEXT_LIST("spec.volumeLifecycleModes"));
}

static void fill_driver_row(json *cells, const json *driver, const resource *self) {
    (void)self;
    const json *spec = json_get(driver, "spec");
    const json *tokens = json_get(spec, "tokenRequests");
    cell_name(cells, driver);
    cell_boolean(cells, json_true_at(spec, "attachRequired"));
    cell_boolean(cells, json_true_at(spec, "podInfoOnMount"));
    cell_boolean(cells, json_true_at(spec, "storageCapacity"));
    cell_joined(cells, tokens, "audience", tokens ? "" : CELL_UNSET);
    cell_boolean(cells, json_true_at(spec, "requiresRepublish"));
    cell_joined(cells, json_get(spec, "volumeLifecycleModes"), "", CELL_NONE);
    cell_age(cells, driver);
}

static const table_column driver_columns[] = {
    NAME_COLUMN,
    {"AttachRequired", "boolean"},
    {"PodInfoOnMount", "boolean"},
    {"StorageCapacity", "boolean"},
    {"TokenRequests"},
    {"RequiresRepublish", "boolean"},
    {"Modes"},
    AGE_COLUMN,
    {0},
};

const kind_rules csi_driver_rules = {
    .group = GROUP,
    .kind = "CSIDriver",
    .needs_version = true,
    .set_defaults = set_driver_defaults,
    .prepare = prepare_driver,
    .validate = validate_driver,
    .returns_deleted = true,
    .columns = driver_columns,
    .fill_row = fill_driver_row,
};

static void fill_node_row(json *cells, const json *node, const resource *self) {
    (void)self;
    cell_name(cells, node);
    cell_length(cells, json_at(node, "spec.drivers"));
    cell_age(cells, node);
}

const kind_rules csi_node_rules = {
    .group = GROUP,
    .kind = "CSINode",
    .needs_version = true,
    .returns_deleted = true,
    .columns = (const table_column[]){NAME_COLUMN, {"Drivers", "integer"}, AGE_COLUMN, {0}},
    .fill_row = fill_node_row,
};

static void validate_capacity(causes *found, operation *op, const json *capacity, const json *old) {
    (void)op;
    check_member_name(found, NULL, capacity, "storageClassName", name_check_dns_subdomain);
    check_all_immutable(found, NULL, capacity, old, TEXT_LIST("nodeTopology", "storageClassName"));
}

const kind_rules csi_capacity_rules = {
    .group = GROUP,
    .kind = "CSIStorageCapacity",
    .needs_version = true,
    .validate = validate_capacity,
};

static void set_attachment_defaults(json *attachment) {
    default_persistent_volume_spec(json_at(attachment, "spec.source.inlineVolumeSpec"));
}

/* Error codes belong to a feature that is off. */
static void prepare_attachment(operation *op, json *attachment, const json *old) {
    (void)op;
    (void)old;
    json_remove(json_at(attachment, "status.attachError"), "errorCode");
    json_remove(json_at(attachment, "status.detachError"), "errorCode");
}

static void validate_attachment(causes *found, operation *op, const json *attachment,
                                const json *old) {
    (void)op;
    check_required(found, SPEC_PATH, json_get(attachment, "spec"), "attacher");
    check_immutable(found, NULL, attachment, old, "spec");
}

static void fill_attachment_row(json *cells, const json *attachment, const resource *self) {
    (void)self;
    cell_name(cells, attachment);
    cell_text(cells, json_text_at(attachment, "spec.attacher"));
    cell_text(cells, json_text_at(attachment, "spec.source.persistentVolumeName"));
    cell_text(cells, json_text_at(attachment, "spec.nodeName"));
    cell_boolean(cells, json_true_at(attachment, "status.attached"));
    cell_age(cells, attachment);
}

const kind_rules volume_attachment_rules = {
    .group = GROUP,
    .kind = "VolumeAttachment",
    .needs_version = true,
    .partials = status_changes_nothing_else,
    .set_defaults = set_attachment_defaults,
    .prepare = prepare_attachment,
    .validate = validate_attachment,
    .returns_deleted = true,
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"Attacher", .format = "name"},
                                      {"PV"},
                                      {"Node"},
                                      {"Attached", "boolean"},
                                      AGE_COLUMN,
                                      {0}},
    .fill_row = fill_attachment_row,
};
