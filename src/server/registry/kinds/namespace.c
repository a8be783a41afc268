#include "registry/kinds/kinds.h"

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
    for (const char *const *name =
             TEXT_LIST("default", "kube-system", "kube-public", "kube-node-lease");
         *name; name++)
        json_append(objects, json_build(objects->arena, "{metadata: {name: %s}}", *name));
}

const kind_rules namespace_rules = {
    .group = "",
    .kind = "Namespace",
    .check_name = name_check_dns_label,
    .fields = (const selectable_field[]){{"status.phase"}, {0}},
    .partials = (const partial_update[]){{"", TEXT_LIST("spec", "status")},
                                         {"finalize", TEXT_LIST("status")},
                                         {0}},
    .set_defaults = set_defaults,
    .prepare = prepare,
    .begin_deletion = begin_deletion,
    .holds_deletion = holds_deletion,
    .list_fixtures = list_fixtures,
};
