/* Checks that many kinds make. `path` is that of `object`, and `key` is the member to check. */
#pragma once

#include "hash_map.h"
#include "registry/causes.h"

#define SPEC_PATH PATH_FIELD(NULL, "spec")
#define STATUS_PATH PATH_FIELD(NULL, "status")

/* `path` is that of `value`. */
typedef void value_check(causes *found, const field_path *path, const json *value);

/* Those that are inline leave the key to the compiler, and cost little for an absent member. */

/* Not absent, and no empty string or list. Returns whether it is there. */
ALWAYS_INLINE bool check_required(causes *found, const field_path *path, const json *object,
                                  const char *key) {
    const json *value = json_get(object, key);
    bool is_missing =
        json_is_absent(value) ||
        ((value->type == JSON_STRING || value->type == JSON_ARRAY) && value->length == 0);
    if (is_missing)
        cause_required(found, PATH_FIELD(path, key), NULL);
    return !is_missing;
}

/* The rest pass an absent member. */

ALWAYS_INLINE void check_choice(causes *found, const field_path *path, const json *object,
                                const char *key, const char *const *choices) {
    const json *value = json_get(object, key);
    if (!json_is_absent(value) && !text_is_one_of(json_text(value), choices))
        cause_unsupported(found, PATH_FIELD(path, key), value, choices);
}

ALWAYS_INLINE void check_range(causes *found, const field_path *path, const json *object,
                               const char *key, int64_t least, int64_t most) {
    const json *value = json_get(object, key);
    if (json_is(value, JSON_INTEGER) && (value->integer < least || value->integer > most))
        cause_out_of_range(found, PATH_FIELD(path, key), value, least, most);
}

ALWAYS_INLINE void check_member_name(causes *found, const field_path *path, const json *object,
                                     const char *key, name_check *check) {
    const json *value = json_get(object, key);
    if (json_is(value, JSON_STRING))
        check_name(found, PATH_FIELD(path, key), value->text, check);
}

void check_not_negative(causes *found, const field_path *path, const json *object, const char *key);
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

/* For the member, if it is there; and for each of its items. */
ALWAYS_INLINE void check_member(causes *found, const field_path *path, const json *object,
                                const char *key, value_check *check) {
    const json *value = json_get(object, key);
    if (!json_is_absent(value))
        check(found, PATH_FIELD(path, key), value);
}

ALWAYS_INLINE void check_items(causes *found, const field_path *path, const json *object,
                               const char *key, value_check *check) {
    JSON_EACH_ITEM(item, json_get(object, key))
        check(found, PATH_INDEX(PATH_FIELD(path, key), item_index), item);
}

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
