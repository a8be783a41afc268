#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/unenforced.h"

#define POD_SECURITY "pod-security.kubernetes.io/"

static void set_defaults(json *namespace) {
    const char *name = json_text_at(namespace, "metadata.name");
    if (*name)
        json_set_text(json_ensure_object(namespace, "metadata.labels"),
                      "kubernetes.io/metadata.name", name);
    if (!json_has(namespace, "status.phase"))
        json_set_text(json_ensure_object(namespace, "status"), "phase", "Active");
}

static void prepare(operation *op, json *namespace, const json *old) {
    set_defaults(namespace); /* again, now that a generated name is known */
    if (!old && !json_contains_text(json_at(namespace, "spec.finalizers"), "kubernetes"))
        json_append(json_ensure_array(namespace, "spec.finalizers"),
                    json_new_text(op->arena, "kubernetes"));

    static const char label[] = POD_SECURITY "enforce";
    const json *level = json_get(json_at(namespace, "metadata.labels"), label);
    if (level && !text_equal(json_text(level), "privileged") &&
        !json_equals(level, json_get(json_at(old, "metadata.labels"), label)))
        warn_unenforced(op, "the pod security level");
}

static void check_security_levels(causes *found, const json *labels) {
    EACH_TEXT(mode, TEXT_LIST(POD_SECURITY "enforce", POD_SECURITY "audit", POD_SECURITY "warn")) {
        const json *level = json_get(labels, *mode);
        if (level &&
            !text_is_one_of(json_text(level), TEXT_LIST("privileged", "baseline", "restricted")))
            cause_invalid(found, PATH_KEY(PATH_FIELD(NULL, "metadata.labels"), *mode), level,
                          "must be one of privileged, baseline, restricted");
    }
}

static void validate(causes *found, operation *op, const json *namespace, const json *old) {
    if (!*op->subresource)
        check_security_levels(found, json_at(namespace, "metadata.labels"));

    const field_path *list_path = PATH_FIELD(SPEC_PATH, "finalizers");
    JSON_EACH_ITEM(finalizer, json_at(namespace, "spec.finalizers")) {
        const field_path *path = old ? PATH_INDEX(list_path, finalizer_index) : list_path;
        const char *name = json_text(finalizer);
        check_name(found, path, name, name_check_qualified);
        if (!strchr(name, '/') &&
            !text_is_one_of(name, TEXT_LIST("kubernetes", "orphan", "foregroundDeletion")))
            cause_invalid_text(found, path, name, "must have a domain, as in example.com/name");
    }

    const char *phase = json_text_at(namespace, "status.phase");
    const char *due = json_has(namespace, "metadata.deletionTimestamp") ? "Terminating" : "Active";
    if (text_equal(op->subresource, "status") && !text_equal(phase, due))
        cause_invalid_text(found, PATH_FIELD(NULL, "status.Phase"), phase,
                           "must be Terminating once deletion has begun, and Active before");
}

static void fill_row(json *cells, const json *namespace, const resource *self) {
    (void)self;
    cell_name(cells, namespace);
    cell_text(cells, json_text_at(namespace, "status.phase"));
    cell_age(cells, namespace);
}

static lw_error *begin_deletion(operation *op, json *namespace) {
    if (text_is_one_of(op->name, TEXT_LIST("default", "kube-system", "kube-public")))
        return status_forbidden(operation_subject(op), "this namespace may not be deleted");
    json_set_text(json_ensure_object(namespace, "status"), "phase", "Terminating");
    return NULL;
}

static bool holds_deletion(const json *namespace) {
    return json_count(json_at(namespace, "spec.finalizers")) > 0;
}

static void list_fixtures(json *objects, const registry *registry) {
    (void)registry;
    EACH_TEXT(name, TEXT_LIST("default", "kube-system", "kube-public", "kube-node-lease"))
        json_append(objects, json_build(objects->arena, "{metadata: {name: %s}}", *name));
}

const kind_rules namespace_rules = {
    .group = "",
    .kind = "Namespace",
    .check_name = name_check_dns_label,
    .fields = (const selectable_field[]){{"status.phase"}, {0}},
    .partials = (const partial_update[]){{"", TEXT_LIST("spec", "status"), TEXT_LIST("status")},
                                         {"finalize", TEXT_LIST("status")},
                                         {0}},
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = validate,
    .columns = (const table_column[]){NAME_COLUMN, {"Status"}, AGE_COLUMN, {0}},
    .fill_row = fill_row,
    .begin_deletion = begin_deletion,
    .holds_deletion = holds_deletion,
    .list_fixtures = list_fixtures,
};
