/* The rules that all custom objects share. They take the rest from their custom_version. */
#pragma once

#include "registry/rules.h"

kind_rules custom_object_rules(bool is_storage_version);
