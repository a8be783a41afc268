/* Checks that many kinds make. `path` is that of `object`, and `key` is the member to check. */
#pragma once

#include "hash_map.h"
#include "registry/causes.h"

#define SPEC_PATH PATH_FIELD(NULL, "spec")
#define STATUS_PATH PATH_FIELD(NULL, "status")

/* Not absent, and no empty string or list. Returns whether it is there. */
bool check_required(causes *found, const field_path *path, const json *object, const char *key);

/* The rest pass an absent member. */

void check_choice(causes *found, const field_path *path, const json *object, const char *key,
                  const char *const *choices);
void check_range(causes *found, const field_path *path, const json *object, const char *key,
                 int64_t least, int64_t most);
void check_not_negative(causes *found, const field_path *path, const json *object, const char *key);
void check_member_name(causes *found, const field_path *path, const json *object, const char *key,
                       name_check *check);
void check_label_selector(causes *found, const field_path *path, const json *object,
                          const char *key);

/* For a selector that is no member of an object. `path` is its own. */
void check_label_selector_at(causes *found, const field_path *path, const json *label_selector);

/* `old` is the same part of the old object, or NULL on create. */
void check_immutable(causes *found, const field_path *path, const json *object, const json *old,
                     const char *key);
/* The same for several dotted paths. */
void check_all_immutable(causes *found, const field_path *path, const json *object, const json *old,
                         const char *const *members);

/* Absent or empty is Required; anything else must pass. */
void check_required_choice(causes *found, const field_path *path, const json *object,
                           const char *key, const char *const *choices);
void check_required_name(causes *found, const field_path *path, const json *object, const char *key,
                         name_check *check);

/* `path` is that of `value`. */
typedef void value_check(causes *found, const field_path *path, const json *value);

/* For the member, if it is there; and for each of its items. */
void check_member(causes *found, const field_path *path, const json *object, const char *key,
                  value_check *check);
void check_items(causes *found, const field_path *path, const json *object, const char *key,
                 value_check *check);

/* Notes that the member is Invalid. */
void refuse_member(causes *found, const field_path *path, const json *object, const char *key,
                   const char *why);

/* Notes that each of these that is there is Forbidden. `keys` may be dotted paths. */
void forbid_members(causes *found, const field_path *path, const json *object,
                    const char *const *keys, const char *why);

/* Returns the first of `keys` that is there, or NULL, and forbids any further ones. */
const char *check_one_of(causes *found, const field_path *path, const json *object,
                         const char *const *keys);

/* In these, `path` is that of the value itself. */

void check_each_name(causes *found, const field_path *path, const json *names, name_check *check);
/* An entry of a resource list: not negative, and whole if it counts things. */
void check_amount(causes *found, const field_path *path, const json_member *entry);
void check_positive_amount(causes *found, const field_path *path, const json *amount);

/* Questions that checks ask. */

bool has_changed(const json *object, const json *old, const char *dotted_path);

/* Notes `key`, which must outlive `seen`, and returns whether it was there before. */
bool was_seen(hash_map *seen, const char *key);

/* NULL if there is none. */
json *annotation_of(const json *object, const char *name);
bool is_annotated_true(const json *object, const char *name);
