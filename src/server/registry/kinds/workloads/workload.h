/* What the kinds that make pods from a template have in common. */
#pragma once

#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/pod.h"

enum {
    REVISION_HISTORY_LIMIT = 10
};

/* clang-format off */
#define TEMPLATE_DEFAULTS {"template", .adjust = pod_template_set_defaults}
#define CONTAINER_COLUMNS {"Containers", .priority = 1}, {"Images", .priority = 1}
#define SELECTOR_COLUMN {"Selector", .priority = 1}
/* clang-format on */

/* The `prepare` hook of a kind whose template is at spec.template. */
void workload_prepare(operation *op, json *workload, const json *old);

/* An object without labels takes those of its template. */
void default_labels_from_template(json *workload);

/* The cells of CONTAINER_COLUMNS. */
void cell_containers(json *cells, const json *template);

/* The integer at `path`, or 0. */
void cell_count(json *cells, const json *object, const char *path);

/* Ready replicas out of those that are wanted, such as 2/3. */
void cell_ready_replicas(json *cells, const json *workload);
