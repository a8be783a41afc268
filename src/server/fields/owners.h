/* The entries of managedFields, decoded. */
#pragma once

#include "fields/shape.h"

typedef struct owner {
    /* These three tell owners apart, and so does the version unless is_apply. */
    const char *manager;
    const char *subresource;
    bool is_apply;

    const char *api_version;
    const char *time; /* RFC 3339 in UTC, which sorts as text; or "" */
    field_set *fields;
} owner;

/* No two are the same owner. One without fields is left out when they are written. */
typedef struct owners {
    arena *arena;
    owner *items;
    size_t count;
    size_t capacity;
} owners;

/* owners.c */

/* From entries that this server or the reference wrote. Both readers sort by owner_compare(). */
owners owners_read(arena *arena, const json *entries);

/* From entries that a client sent. False if any is malformed. */
bool owners_read_untrusted(owners *out, arena *arena, const json *entries);

/* The entries in the reference's order; NULL if there are none. */
json *owners_write(const owners *self);

/* 0 for the same owner. */
int owner_compare(const owner *a, const owner *b);

/* Bisects, so it is for owners as they were read. NULL if there is none. */
owner *owners_search(const owners *self, const owner *wanted);

/* Finds `wanted`, or adds a copy of it. Earlier pointers to owners become invalid. */
owner *owners_ensure(owners *self, const owner *wanted);

/* Folds the oldest updaters into one, "ancient-changes", until ten are left. */
void owners_cap_updaters(owners *self);

/* fields_v1.c */

/* Checks a FieldsV1 tree and puts it in canonical form. */
bool field_set_read(field_set **out, arena *arena, const json *tree);

/* Where a schema has since made a value atomic, owning a part becomes owning the whole. */
field_set *field_set_fit(arena *arena, shape shape, field_set *set);
