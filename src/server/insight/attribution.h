/* Who made a change and when, as far as the object itself tells. It is for a store that keeps
 * neither beside the value. */
#pragma once

#include "json/json.h"

/* The entry of after's managedFields that stands for the writer, or NULL if none does, as when a
 * field was only removed. `before` is NULL if there is nothing to compare with. */
const json *attribution_find_entry(const json *before, const json *after);
