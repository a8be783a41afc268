/* What a scalar without quotes means. */
#pragma once

#include "json/json.h"

/* Null, a boolean, a number (perhaps not a finite one) or else a string. */
json *yaml_resolve_scalar(arena *arena, bytes text);
