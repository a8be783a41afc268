/* PersistentVolumeClaims. */
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/default_class.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/parts.h"
#include "registry/kinds/volume.h"

#define SIZE "spec.resources.requests.storage"

static void set_defaults(json *claim) {
    default_text(json_get(claim, "spec"), "volumeMode", "Filesystem");
    default_text(json_get(claim, "status"), "phase", "Pending");
    EACH_TEXT(path, TEXT_LIST("spec.resources.limits", "spec.resources.requests", "status.capacity",
                              "status.allocatedResources"))
        round_resources(json_at(claim, *path));
}

static bool is_bound(const json *claim) {
    return text_equal(json_text_at(claim, "status.phase"), "Bound");
}

static const resource *storage_classes(const operation *op) {
    return registry_builtin(op->registry, "storage.k8s.io", "storageclasses");
}

static lw_error *check_growth(operation *op, json *claim, const json *old) {
    if (!old || *op->subresource ||
        compare_quantities(json_at(claim, SIZE), json_at(old, SIZE)) <= 0)
        return NULL;
    if (!is_bound(old))
        return status_forbidden(operation_subject(op),
                                "only bound persistent volume claims can be expanded");
    const json *class = registry_peek(storage_classes(op), op->arena, "", storage_class_of(old));
    if (!json_true_at(class, "allowVolumeExpansion"))
        return status_forbidden(operation_subject(op),
                                "only dynamically provisioned pvc can be resized and the "
                                "storageclass that provisions the pvc must support resize");
    return NULL;
}

static bool is_source(const json *source, const char *group, const char *kind) {
    return text_equal(json_text_at(source, "apiGroup"), group) &&
           text_equal(json_text_at(source, "kind"), kind);
}

/* dataSource and dataSourceRef mirror each other. The first knows only two kinds by itself. */
static void mirror_data_source(json *spec, const json *old) {
    json *source = json_get(spec, "dataSource");
    json *reference = json_get(spec, "dataSourceRef");
    if (json_has(reference, "namespace"))
        reference = json_set(spec, "dataSourceRef", NULL); /* an alpha feature */
    if (reference && !source)
        json_set(spec, "dataSource", json_clone(spec->arena, reference));
    if (reference)
        return;
    if (json_has(old, "spec.dataSource") || is_source(source, "", "PersistentVolumeClaim") ||
        is_source(source, "snapshot.storage.k8s.io", "VolumeSnapshot"))
        json_set(spec, "dataSourceRef", json_clone(spec->arena, source));
    else
        json_remove(spec, "dataSource");
}

static void prepare(operation *op, json *claim, const json *old) {
    json *spec = json_get(claim, "spec");
    mirror_data_source(spec, old);
    if (old)
        return;
    add_finalizer(claim, "kubernetes.io/pvc-protection");
    json_set_text(json_get(claim, "status"), "phase", "Pending");
    if (annotation_of(claim, STORAGE_CLASS_ANNOTATION))
        operation_warn(op, "annotation \"%s\" is deprecated; use spec.storageClassName",
                       STORAGE_CLASS_ANNOTATION);
    else if (!json_has(spec, "storageClassName"))
        json_set_text(spec, "storageClassName",
                      find_default_class(op->arena, storage_classes(op), is_default_storage_class));
}

static void check_data_source(causes *found, const field_path *spec_path, const json *spec,
                              const char *key) {
    const json *source = json_get(spec, key);
    const field_path *path = PATH_FIELD(spec_path, key);
    if (!source)
        return;
    check_required(found, path, source, "name");
    check_required(found, path, source, "kind");
    if (*json_text_at(source, "apiGroup"))
        check_member_name(found, path, source, "apiGroup", name_check_dns_subdomain);
    else if (!is_source(source, "", "PersistentVolumeClaim"))
        cause_invalid(found, path, json_get(source, "kind"),
                      "must be 'PersistentVolumeClaim' when referencing the default apiGroup");
}

void check_claim_spec(causes *found, const field_path *spec_path, const json *spec) {
    const field_path *size_path = PATH_KEY(PATH_FIELD(spec_path, "resources"), "storage");
    const json *size = json_at(spec, "resources.requests.storage");
    if (size)
        check_positive_amount(found, size_path, size);
    else
        cause_required(found, size_path, NULL);

    check_volume_modes(found, spec_path, spec);
    check_label_selector(found, spec_path, spec, "selector");
    EACH_TEXT(key, TEXT_LIST("storageClassName", "volumeAttributesClassName")) {
        if (*json_text_at(spec, *key))
            check_member_name(found, spec_path, spec, *key, name_check_dns_subdomain);
    }
    check_data_source(found, spec_path, spec, "dataSource");
    check_data_source(found, spec_path, spec, "dataSourceRef");
    if (json_has(spec, "dataSource") && json_has(spec, "dataSourceRef") &&
        !json_equals(json_get(spec, "dataSource"), json_get(spec, "dataSourceRef")))
        cause_invalid(found, spec_path, json_get(spec, "dataSource"), "must match dataSourceRef");
}

/* The spec of `claim` without the parts that this update may change. */
static json *fixed_part(arena *arena, const json *claim, const json *old, bool may_name_class) {
    json *spec = json_clone(arena, json_get(claim, "spec"));
    if (!json_has(old, "spec.volumeName"))
        json_remove(spec, "volumeName");
    if (may_name_class)
        json_remove(spec, "storageClassName");
    if (is_bound(old))
        json_remove(spec, "volumeAttributesClassName");
    if (is_bound(old) || compare_quantities(json_at(claim, SIZE), json_at(old, SIZE)) == 0)
        json_remove(json_at(spec, "resources.requests"), "storage");
    return spec;
}

static void check_update(causes *found, const json *claim, const json *old) {
    /* A class may be named once, or move from the annotation to the field. */
    const json *annotated = annotation_of(old, STORAGE_CLASS_ANNOTATION);
    const json *still_annotated = annotation_of(claim, STORAGE_CLASS_ANNOTATION);
    bool may_name_class =
        !json_has(old, "spec.storageClassName") &&
        (!annotated || json_equals(annotated, json_at(claim, "spec.storageClassName")));
    if (!text_equal(json_text(annotated), json_text(still_annotated)) &&
        (still_annotated || !may_name_class))
        check_unchanged(found, PATH_FIELD(NULL, "metadata.annotations." STORAGE_CLASS_ANNOTATION),
                        still_annotated, annotated);

    if (!json_equals(fixed_part(found->arena, claim, old, may_name_class),
                     fixed_part(found->arena, old, old, may_name_class)))
        cause_forbidden(found, SPEC_PATH,
                        "spec is immutable after creation except resources.requests and "
                        "volumeAttributesClassName for bound claims");
    if (compare_quantities(json_at(claim, SIZE), json_at(old, SIZE)) < 0 &&
        compare_quantities(json_at(claim, SIZE), json_at(old, "status.capacity.storage")) <= 0)
        cause_forbidden(found, PATH_FIELD(NULL, SIZE),
                        "field can not be less than status.capacity");
    check_immutable(found, NULL, json_get(claim, "spec"), json_get(old, "spec"), "volumeMode");
    if (json_has(old, "status.currentVolumeAttributesClassName") &&
        has_changed(claim, old, "spec.volumeAttributesClassName") &&
        !*json_text_at(claim, "spec.volumeAttributesClassName"))
        cause_forbidden(found, PATH_FIELD(SPEC_PATH, "volumeAttributesClassName"),
                        "may not be removed once it has been applied");
}

static void validate(causes *found, operation *op, const json *claim, const json *old) {
    check_claim_spec(found, SPEC_PATH, json_get(claim, "spec"));
    quantity size = quantity_of(json_at(claim, SIZE));
    if (!found->list && !*op->subresource && size.exponent < 0)
        operation_warn(op, SIZE ": %s is not a whole number of bytes", json_text_at(claim, SIZE));
    if (old)
        check_update(found, claim, old);
    JSON_EACH_MEMBER(amount, json_at(claim, "status.capacity"))
        check_amount(found, PATH_KEY(PATH_FIELD(NULL, "status.capacity"), amount->key), amount);
}

static void fill_row(json *cells, const json *claim, const resource *self) {
    (void)self;
    const json *status = json_has(claim, "spec.volumeName") ? json_get(claim, "status") : NULL;
    cell_name(cells, claim);
    cell_phase(cells, claim);
    cell_text(cells, json_text_at(claim, "spec.volumeName"));
    cell_text_or(cells, json_text_at(status, "capacity.storage"), status ? "0" : "");
    cell_access_modes(cells, json_get(status, "accessModes"));
    cell_text(cells, storage_class_of(claim));
    cell_value_or(cells, json_at(claim, "spec.volumeAttributesClassName"), CELL_UNSET);
    cell_age(cells, claim);
    cell_text(cells, json_text_at(claim, "spec.volumeMode"));
}

static const table_column columns[] = {
    NAME_COLUMN,
    {"Status"},
    {"Volume"},
    {"Capacity"},
    {"Access Modes"},
    {"StorageClass"},
    {"VolumeAttributesClass"},
    AGE_COLUMN,
    {"VolumeMode", .priority = 1},
    {0},
};

const kind_rules volume_claim_rules = {
    .group = "",
    .kind = "PersistentVolumeClaim",
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = validate,
    .claim = check_growth,
    .returns_deleted = true,
    .columns = columns,
    .fill_row = fill_row,
};
