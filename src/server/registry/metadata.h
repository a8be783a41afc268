/* The rules for metadata, which all kinds share. */
#pragma once

#include "registry/rules.h"

/* Gives a new object its uid and time of creation, and drops what only the server may set. */
void metadata_stamp_new(json *object);

/* Carries over from `old` what an update cannot change, or need not repeat. */
void metadata_carry_over(json *object, const json *old);

/* `prefix` and five random characters. */
const char *metadata_generate_name(arena *arena, const char *prefix);

/* With a warning, if there are any. */
void metadata_drop_repeated_owners(operation *op, json *object);

void metadata_validate(causes *found, const operation *op, const json *object, const json *old);

/* For a resource inside a custom object, which needs no name. `metadata` may be NULL. */
void metadata_validate_embedded(causes *found, const field_path *path, const json *metadata);

/* For templates too. `path` is that of the labels or annotations themselves. */
void check_labels(causes *found, const field_path *path, const json *labels);
void check_annotations(causes *found, const field_path *path, const json *annotations);

enum {
    LONGEST_MANAGER = 128
};

/* For the fieldManager option too. */
void check_manager(causes *found, const field_path *path, const char *manager);

/* A random version 4 UUID. */
const char *new_uid(arena *arena);

/* The time now, to the second, as objects hold it. */
json *json_now(arena *arena);
