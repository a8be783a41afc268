#include "cache/snapshot.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/pod.h"

enum {
    HIGHEST_USER_PRIORITY = 1000000000
};

typedef struct system_class {
    const char *name;
    int value;
    const char *description;
} system_class;

static const system_class system_classes[] = {
    {"system-node-critical", 2000001000,
     "Used for system critical pods that must not be moved from their current node."},
    {"system-cluster-critical", 2000000000,
     "Used for system critical pods that must run in the cluster, but can be moved to another node "
     "if necessary."},
};

static const system_class *find_system_class(const char *name) {
    for (size_t i = 0; i < COUNT_OF(system_classes); i++) {
        if (text_equal(system_classes[i].name, name))
            return &system_classes[i];
    }
    return NULL;
}

/* Every new pod asks, and a search of the text spares it the parsing. */
static bool may_be_default(const record *stored) {
    static const char member[] = "\"globalDefault\":true";
    bytes text = record_json(stored);
    return memmem(text.data, text.length, member, strlen(member)) != NULL;
}

/* Racing writers can make several defaults, and then the lowest counts. */
json *default_priority_class(const operation *op) {
    static const filter everything;
    const resource *source = registry_builtin(op->registry, "scheduling.k8s.io", "priorityclasses");
    json *lowest = NULL;
    snapshot *now = snapshot_now(source->collection);
    scan classes = scan_begin(now, &everything, NULL);
    for (const record *stored; (stored = scan_next(&classes));) {
        json *class = may_be_default(stored) ? record_parse(stored, op->arena) : NULL;
        if (json_true_at(class, "globalDefault") &&
            json_integer_at(class, "value", 0) < json_integer_at(lowest, "value", INT64_MAX))
            lowest = class;
    }
    snapshot_free(now);
    return lowest;
}

static void set_defaults(json *class) {
    if (!json_has(class, "preemptionPolicy"))
        json_set_text(class, "preemptionPolicy", "PreemptLowerPriority");
}

static void validate(causes *found, operation *op, const json *class, const json *old) {
    int64_t value = json_integer_at(class, "value", 0);
    if (old) {
        if (value != json_integer_at(old, "value", 0))
            cause_forbidden(found, PATH_FIELD(NULL, "value"), "may not be changed in an update");
        check_immutable(found, NULL, class, old, "preemptionPolicy");
        return;
    }
    if (text_starts_with(op->name, "system-")) {
        const system_class *known = find_system_class(op->name);
        if (!known || known->value != value || json_true_at(class, "globalDefault"))
            cause_forbidden(found, PATH_FIELD(PATH_FIELD(NULL, "metadata"), "name"),
                            "names that start with system- are reserved for the cluster's own");
    } else if (value > HIGHEST_USER_PRIORITY) {
        cause_forbidden(found, PATH_FIELD(NULL, "value"), "must be at most %d",
                        HIGHEST_USER_PRIORITY);
    }
    check_required_choice(found, NULL, class, "preemptionPolicy",
                          TEXT_LIST("PreemptLowerPriority", "Never"));
}

static lw_error *claim_default(operation *op, json *class, const json *old) {
    const json *other = json_true_at(class, "globalDefault") ? default_priority_class(op) : NULL;
    if (!other || (old && text_at_is(other, "metadata.name", op->name)))
        return NULL;
    return status_forbidden(operation_subject(op),
                            "PriorityClass %s is the default already, and there can be only one",
                            json_text_at(other, "metadata.name"));
}

static lw_error *admit_deletion(operation *op, const json *options) {
    (void)options;
    if (!find_system_class(op->name))
        return NULL;
    return status_forbidden(operation_subject(op), "a system priority class cannot be deleted");
}

static void fill_row(json *cells, const json *class, const resource *self) {
    (void)self;
    cell_name(cells, class);
    cell_integer(cells, json_integer_at(class, "value", 0));
    cell_boolean(cells, json_true_at(class, "globalDefault"));
    cell_age(cells, class);
    cell_text(cells, json_text_at(class, "preemptionPolicy"));
}

static void list_fixtures(json *objects, const registry *registry) {
    (void)registry;
    for (size_t i = 0; i < COUNT_OF(system_classes); i++) {
        const system_class *class = &system_classes[i];
        json_append(objects,
                    json_build(objects->arena, "{metadata: {name: %s}, value: %d, description: %s}",
                               class->name, class->value, class->description));
    }
}

const kind_rules priority_class_rules = {
    .group = "scheduling.k8s.io",
    .kind = "PriorityClass",
    .generation = (const char *const[]){NULL}, /* it stays 1 */
    .set_defaults = set_defaults,
    .validate = validate,
    .claim = claim_default,
    .admit_deletion = admit_deletion,
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"Value", "integer"},
                                      {"Global-Default", "boolean"},
                                      AGE_COLUMN,
                                      {"PreemptionPolicy"},
                                      {0}},
    .fill_row = fill_row,
    .list_fixtures = list_fixtures,
};
