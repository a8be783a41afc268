/* kube-apiserver stores a CustomResourceDefinition as v1beta1, which it no longer serves. */
#pragma once

#include "json/json.h"

/* Makes `object` a v1 if it is such a definition. It need not be a valid one. */
void beta_definition_upgrade(json *object);
