/* The order of API versions: v2, v1, v2beta1, v1beta2, v1beta1, v1alpha1, then other names by their
 * letters. */
#pragma once

#include <stdbool.h>

bool api_version_precedes(const char *a, const char *b);
