/* A copy to edit, for a fraction of what json_clone() costs. */
#pragma once

#include "json/json.h"

/* Copies the arrays and objects, and shares with the original its keys and other values, which no
 * edit changes in place. Whatever lives in another arena is cloned. */
json *json_fork(arena *arena, const json *value);
