/* Which records of a collection a list or a watch is about. Zeroed, it takes them all. */
#pragma once

#include "cache/record.h"
#include "selector.h"

typedef struct filter {
    const char *namespace; /* NULL or "" for all */
    selector labels;
    selector fields; /* metadata.name, metadata.namespace and the collection's selectable fields */
} filter;

/* Rewrites its selectors, to the same effect, as filter_matches() needs them. */
void filter_prepare(filter *self, arena *arena);

/* The record's collection must still exist. */
bool filter_matches(const filter *self, const record *candidate);

/* The one namespace that it allows, by itself or through its field selector, or NULL. */
const char *filter_namespace(const filter *self);
