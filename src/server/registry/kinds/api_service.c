/* APIServices are stored, but no request is passed on to one. */
#include "net/url.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/metadata.h"

static void set_defaults(json *service) {
    default_integer(json_at(service, "spec.service"), "port", HTTPS_PORT);
}

static void prepare(operation *op, json *service, const json *old) {
    if (json_has(service, "spec.service")) {
        if (!json_has(old, "spec.service"))
            operation_warn(op, "listwatch stores this APIService but does not pass requests to it");
    } else if (!old) {
        json_append(
            json_ensure_array(service, "status.conditions"),
            json_build(op->arena,
                       "{type: 'Available', status: 'True', lastTransitionTime: %j, reason: "
                       "'Local', message: 'Local APIServices are always available'}",
                       json_now(op->arena)));
    }
}

static void validate(causes *found, operation *op, const json *service, const json *old) {
    (void)old;
    const char *due = arena_printf(op->arena, "%s.%s", json_text_at(service, "spec.version"),
                                   json_text_at(service, "spec.group"));
    if (*op->name && !text_equal(op->name, due))
        cause_invalid(found, PATH_FIELD(NULL, "metadata.name"), json_at(service, "metadata.name"),
                      "must be the version and the group: %s", due);
}

static void fill_row(json *cells, const json *service, const resource *self) {
    (void)self;
    const json *target = json_at(service, "spec.service");
    cell_name(cells, service);
    if (target)
        cell_printf(cells, "%s/%s", json_text_at(target, "namespace"),
                    json_text_at(target, "name"));
    else
        cell_text(cells, "Local");

    const json *available = item_of_type(json_at(service, "status.conditions"), "Available");
    const char *status = json_text_at(available, "status");
    if (json_has(available, "reason") && !text_equal(status, "True"))
        cell_printf(cells, "%s (%s)", status, json_text_at(available, "reason"));
    else
        cell_text_or(cells, status, "Unknown");
    cell_age(cells, service);
}

const kind_rules api_service_rules = {
    .group = "apiregistration.k8s.io",
    .kind = "APIService",
    .check_name = name_check_path_segment,
    .allows_bare_finalizers = true,
    .needs_version = true,
    .partials = status_changes_nothing_else,
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = validate,
    .columns = (const table_column[]){NAME_COLUMN, {"Service"}, {"Available"}, AGE_COLUMN, {0}},
    .fill_row = fill_row,
};
