#include "registry/kinds/workloads/workload.h"

#include <inttypes.h>

void workload_prepare(operation *op, json *workload, const json *old) {
    (void)op;
    (void)old;
    pod_drop_disabled_fields(json_at(workload, "spec.template.spec"));
    json_remove(json_get(workload, "status"), "terminatingReplicas"); /* off by default too */
}

void default_labels_from_template(json *workload) {
    if (!json_has(workload, "metadata.labels"))
        json_copy_at(workload, json_at(workload, "spec.template"), "metadata.labels");
}

void cell_containers(json *cells, const json *template) {
    const json *containers = json_at(template, "spec.containers");
    cell_joined(cells, containers, "name", "");
    cell_joined(cells, containers, "image", "");
}

void cell_count(json *cells, const json *object, const char *path) {
    cell_integer(cells, json_integer_at(object, path, 0));
}

void cell_ready_replicas(json *cells, const json *workload) {
    cell_printf(cells, "%" PRId64 "/%" PRId64, json_integer_at(workload, "status.readyReplicas", 0),
                json_integer_at(workload, "spec.replicas", 0));
}
