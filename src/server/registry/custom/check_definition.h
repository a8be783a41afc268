/* Whether a CRD is valid, and what its writer should know. `old` is NULL on create. */
#pragma once

#include "registry/rules.h"

void check_definition(causes *found, operation *op, const json *crd, const json *old);

/* Of all that is stored but has no effect here. */
void warn_about_definition(operation *op, const json *crd, const json *old);

/* The parts of check_definition() that have files of their own. */
void check_versions(causes *found, const field_path *spec_path, const json *versions);
void check_conversion(causes *found, operation *op, const json *crd, const json *old);
