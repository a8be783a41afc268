#include "registry/kinds/workloads/workload.h"

static void validate(causes *found, operation *op, const json *revision, const json *old) {
    (void)op;
    check_not_negative(found, NULL, revision, "revision");
    check_immutable(found, NULL, revision, old, "data");
    if (!old && !json_is(json_get(revision, "data"), JSON_OBJECT))
        cause_required(found, PATH_FIELD(NULL, "data"), "must be a JSON object");
}

/* Such as statefulset.apps/web. */
static const char *controller_name(arena *arena, const json *revision) {
    JSON_EACH_ITEM(owner, json_at(revision, "metadata.ownerReferences")) {
        if (!json_true_at(owner, "controller"))
            continue;
        const char *kind = lower_case(arena, json_text_at(owner, "kind"));
        const char *group = json_text_at(owner, "apiVersion");
        const char *slash = strchr(group, '/');
        return arena_printf(arena, "%s%s%.*s/%s", kind, slash ? "." : "",
                            slash ? (int)(slash - group) : 0, group, json_text_at(owner, "name"));
    }
    return CELL_NONE;
}

static void fill_row(json *cells, const json *revision, const resource *self) {
    (void)self;
    cell_name(cells, revision);
    cell_text(cells, controller_name(cells->arena, revision));
    cell_count(cells, revision, "revision");
    cell_age(cells, revision);
}

const kind_rules controller_revision_rules = {
    .group = "apps",
    .kind = "ControllerRevision",
    .validate = validate,
    .columns = (const table_column[]){NAME_COLUMN, {"Controller"}, {"Revision"}, AGE_COLUMN, {0}},
    .fill_row = fill_row,
};
