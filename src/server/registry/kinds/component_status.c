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

const kind_rules component_status_rules = {
    .group = "",
    .kind = "ComponentStatus",
    .compute_items = compute_items,
};
