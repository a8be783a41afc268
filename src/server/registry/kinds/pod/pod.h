/* The hooks of Pod, and their counterparts for the pod template of a workload. */
#pragma once

#include "registry/kinds/default_table.h"
#include "registry/kinds/pod/parts.h"
#include "registry/rules.h"

/* defaults.c */
void pod_set_defaults(json *pod);
void pod_template_set_defaults(json *template);
extern const default_rule claim_spec_defaults[];

/* admit.c */
lw_error *pod_admit(operation *op, json *pod, const json *old);

/* prepare.c */
void pod_prepare(operation *op, json *pod, const json *old);
/* Drops the fields of features that are off by default. `spec` may be NULL. */
void pod_drop_disabled_fields(json *spec);

/* binding.c and eviction.c */
lw_error *pod_bind(json **out, operation *op, json *binding);
lw_error *pod_evict(json **out, operation *op, json *eviction);
/* The answer to both. */
json *status_created(arena *arena);

/* row.c */
extern const table_column pod_columns[];
void pod_fill_row(json *cells, const json *pod, const resource *self);
json *pod_row_conditions(const json *pod);

/* priority_class.c: the one that is the global default, or NULL. */
json *default_priority_class(const operation *op);
