/* Objects as the rows that kubectl prints. */
#pragma once

#include "api/negotiate.h"
#include "registry/rules.h"

/* The rules that give `object` its columns: those of its resource, unless it is a Scale or the
 * like. `object` is NULL for the resource's own kind. */
const kind_rules *table_rules(const resource *source, const json *object);

json *table_columns(arena *arena, const kind_rules *rules);

/* It lives in the object's arena. */
json *table_row(const representation *as, const resource *source, json *object);
