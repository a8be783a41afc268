/* What the kinds that make pods from a template have in common. */
#pragma once

#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/check.h"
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

/* workload_checks.c. A `spec` is the workload's own. */

#define TEMPLATE_PATH PATH_FIELD(SPEC_PATH, "template")

/* Checks the counters of a write to the status, and says whether the spec is new or changed. */
bool needs_spec_check(causes *found, const operation *op, const json *workload, const json *old);

/* The replicas, the selector, and the template as its pods will have it. */
void check_replicated_spec(causes *found, const json *spec, const json *template);

/* False if the selector is malformed. An absent one matches nothing. */
bool check_template_matches(causes *found, const json *spec, const json *label_selector);

/* For pods that are to run for ever. */
void check_lasting_template(causes *found, const json *template);

/* A share is a number of pods, or a percentage of them. */
void check_share(causes *found, const field_path *path, const json *object, const char *key,
                 bool may_exceed_whole);
bool share_is_zero(const json *value);

/* Only if it is valid. `names_pods` for a new workload whose name goes into host names. */
void warn_about_workload(const causes *found, operation *op, const json *workload, bool names_pods);
