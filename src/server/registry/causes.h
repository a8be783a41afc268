/* What is wrong with an object, field by field. Validation notes every cause that it finds, and
 * together they make one 422. */
#pragma once

#include "names.h"
#include "registry/status.h"

typedef struct causes {
    arena *arena;
    json *list; /* NULL until there is one */
} causes;

/* Whether further causes are dropped, so that they need not be put into words. */
bool causes_are_full(const causes *self);

/* `detail` may be NULL in this one. */
void cause_required(causes *self, const field_path *path, const char *detail);
void cause_forbidden(causes *self, const field_path *path, const char *format, ...) LW_PRINTF(3, 4);
void cause_invalid(causes *self, const field_path *path, const json *value, const char *format, ...)
    LW_PRINTF(4, 5);
void cause_invalid_text(causes *self, const field_path *path, const char *value,
                        const char *detail);
void cause_wrong_type(causes *self, const field_path *path, const json *value, const char *format,
                      ...) LW_PRINTF(4, 5);
void cause_unsupported(causes *self, const field_path *path, const json *value,
                       const char *const *supported);
void cause_out_of_range(causes *self, const field_path *path, const json *value, int64_t least,
                        int64_t most);
void cause_duplicate(causes *self, const field_path *path, const json *value);
void cause_not_found(causes *self, const field_path *path, const json *value);
void cause_too_long(causes *self, const field_path *path, size_t most_bytes);
void cause_too_many(causes *self, const field_path *path, size_t count, size_t most);

/* Notes a cause unless `value` passes. */
void check_name(causes *self, const field_path *path, const char *value, name_check *check);
void check_unchanged(causes *self, const field_path *path, const json *value, const json *old);

/* NULL if there are none. Here `about.kind` is a kind, such as "Pod". */
lw_error *causes_to_error(const causes *self, subject about);
