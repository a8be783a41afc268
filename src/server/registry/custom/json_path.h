/* JSONPath as kubectl has it, for printer columns:
 *
 *     .a.b   .a\.b   ['a']   .*   ..a   [0]   [-1]   [1:3]   [*]   [0,2]   [?(@.type=="Ready")]
 *
 * A filter compares with ==, !=, <, <=, > or >=, or asks only that a field be there. */
#pragma once

#include "json/json.h"

typedef struct json_path json_path;

/* NULL if `text` is no such path. */
const json_path *json_path_parse(arena *arena, const char *text);

/* The first value that it selects, or NULL. Descents and unions multiply, so the search gives up
 * after `most_visits` values. */
const json *json_path_first(const json_path *self, const json *root, size_t most_visits);
