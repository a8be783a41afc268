/* The steps that a created or updated object takes between the request and the store. */
#pragma once

#include "fields/managed_fields.h"
#include "registry/storage.h"

/* Suspends. Runs the hooks from `admit` to `claim` on a conformed object, with the rules that all
 * kinds share between them. `old` is NULL on create. */
lw_error *admit(operation *op, json *object, const json *old);

/* Who writes, for managedFields. */
field_manager admission_field_manager(const operation *op);

/* Notes in managedFields what `object` changes. `old` is NULL on create. */
void admission_record_fields(const operation *op, json *object, const json *old);

/* Suspends. A namespaced object needs its namespace, and a new one needs it to be staying. */
lw_error *admission_check_namespace(operation *op, bool is_create);
