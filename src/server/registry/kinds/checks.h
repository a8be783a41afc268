/* Checks that many kinds make. `path` is that of `object`, and `key` is the member to check. */
#pragma once

#include "registry/causes.h"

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
