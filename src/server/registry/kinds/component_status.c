#include "registry/kinds/cells.h"
#include "registry/kinds/kinds.h"

/* The store is the one component whose health the server knows. Clients know it as etcd-0. */
static lw_error *compute_items(json *items, registry *registry) {
    lw_error *err = registry_catch_up(registry);
    json_append(items,
                json_build(items->arena,
                           "{kind: 'ComponentStatus', apiVersion: 'v1', metadata: {name: "
                           "'etcd-0'}, conditions: [{type: 'Healthy', status: %s, message: %s}]}",
                           err ? "False" : "True", err ? lw_error_message(err) : "ok"));
    lw_error_free(err);
    return NULL;
}

static void fill_row(json *cells, const json *component, const resource *self) {
    (void)self;
    const json *health = item_of_type(json_get(component, "conditions"), "Healthy");
    cell_name(cells, component);
    cell_text(cells, text_equal(json_text_at(health, "status"), "True") ? "Healthy" : "Unhealthy");
    cell_text(cells, json_text_at(health, "message"));
    cell_text(cells, json_text_at(health, "error"));
}

const kind_rules component_status_rules = {
    .group = "",
    .kind = "ComponentStatus",
    .deprecation = "v1 ComponentStatus is deprecated in v1.19+",
    .columns = (const table_column[]){NAME_COLUMN, {"Status"}, {"Message"}, {"Error"}, {0}},
    .fill_row = fill_row,
    .compute_items = compute_items,
};
