#include "registry/causes.h"

#include <inttypes.h>

/* An error stays small, whatever the object. */
enum {
    MOST_CAUSES = 200,
    LONGEST_SHOWN_VALUE = 512,
};

bool causes_are_full(const causes *self) {
    return json_count(self->list) == MOST_CAUSES;
}

static void append_value(buffer *out, const json *value) {
    size_t start = out->length;
    json_write(out, value);
    if (out->length - start > LONGEST_SHOWN_VALUE) {
        out->length = start + LONGEST_SHOWN_VALUE;
        buffer_append_text(out, "...");
    }
}

static void note(causes *self, const field_path *path, const char *reason, const char *title,
                 const json *value, const char *detail) {
    if (causes_are_full(self))
        return;
    buffer field = {0};
    buffer message = {0};
    field_path_write(&field, path);
    buffer_append_text(&message, title);
    if (value) {
        buffer_append_text(&message, ": ");
        append_value(&message, value);
    }
    if (!text_is_empty(detail))
        buffer_printf(&message, ": %s", detail);

    if (!self->list)
        self->list = json_new_array(self->arena);
    json_append(self->list,
                json_build(self->arena, "{reason: %s, field: %s, message: %s}", reason,
                           path ? buffer_text(&field) : "<nil>", buffer_text(&message)));
    buffer_free(&field);
    buffer_free(&message);
}

static const json *or_null(causes *self, const json *value) {
    return value ? value : json_new_null(self->arena);
}

void cause_required(causes *self, const field_path *path, const char *detail) {
    note(self, path, "FieldValueRequired", "Required value", NULL, detail);
}

void cause_forbidden(causes *self, const field_path *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    note(self, path, "FieldValueForbidden", "Forbidden", NULL,
         arena_vprintf(self->arena, format, arguments));
    va_end(arguments);
}

void cause_invalid(causes *self, const field_path *path, const json *value, const char *format,
                   ...) {
    va_list arguments;
    va_start(arguments, format);
    note(self, path, "FieldValueInvalid", "Invalid value", or_null(self, value),
         arena_vprintf(self->arena, format, arguments));
    va_end(arguments);
}

void cause_invalid_text(causes *self, const field_path *path, const char *value,
                        const char *detail) {
    cause_invalid(self, path, json_new_text(self->arena, value), "%s", detail);
}

void cause_wrong_type(causes *self, const field_path *path, const json *value, const char *format,
                      ...) {
    va_list arguments;
    va_start(arguments, format);
    note(self, path, "FieldValueTypeInvalid", "Invalid value", or_null(self, value),
         arena_vprintf(self->arena, format, arguments));
    va_end(arguments);
}

void cause_unsupported(causes *self, const field_path *path, const json *value,
                       const char *const *supported) {
    buffer detail = {0};
    for (const char *const *choice = supported; *choice; choice++) {
        buffer_append_text(&detail, choice == supported ? "supported values: " : ", ");
        json_write_text(&detail, *choice);
    }
    note(self, path, "FieldValueNotSupported", "Unsupported value", or_null(self, value),
         buffer_text(&detail));
    buffer_free(&detail);
}

void cause_out_of_range(causes *self, const field_path *path, const json *value, int64_t least,
                        int64_t most) {
    if (most == INT64_MAX)
        cause_invalid(self, path, value, "must be greater than or equal to %" PRId64, least);
    else
        cause_invalid(self, path, value, "must be between %" PRId64 " and %" PRId64 ", inclusive",
                      least, most);
}

void cause_duplicate(causes *self, const field_path *path, const json *value) {
    note(self, path, "FieldValueDuplicate", "Duplicate value", or_null(self, value), NULL);
}

void cause_not_found(causes *self, const field_path *path, const json *value) {
    note(self, path, "FieldValueNotFound", "Not found", or_null(self, value), NULL);
}

void cause_too_long(causes *self, const field_path *path, size_t most_bytes) {
    note(self, path, "FieldValueTooLong", "Too long", NULL,
         arena_printf(self->arena, "may not be more than %zu bytes", most_bytes));
}

void cause_too_many(causes *self, const field_path *path, size_t count, size_t most) {
    note(self, path, "FieldValueTooMany", "Too many", json_new_integer(self->arena, (int64_t)count),
         arena_printf(self->arena, "must have at most %zu items", most));
}

void check_name(causes *self, const field_path *path, const char *value, name_check *check) {
    const char *problem = check(value);
    if (problem)
        cause_invalid_text(self, path, value, problem);
}

void check_unchanged(causes *self, const field_path *path, const json *value, const json *old) {
    if (!json_equals(value, old))
        cause_invalid(self, path, value, "field is immutable");
}

lw_error *causes_to_error(const causes *self, subject about) {
    if (!self->list)
        return NULL;
    bool has_several = json_count(self->list) > 1;
    buffer text = {0};
    JSON_EACH_ITEM(cause, self->list) {
        buffer_printf(&text, "%s%s: %s", cause_index > 0 ? ", " : "", json_text_at(cause, "field"),
                      json_text_at(cause, "message"));
    }
    lw_error *err =
        error_with_code(HTTP_UNPROCESSABLE, LW_ERROR_INVALID, "%s%s%s \"%s\" is invalid: %s%s%s",
                        about.kind, *about.group ? "." : "", about.group, about.name,
                        has_several ? "[" : "", buffer_text(&text), has_several ? "]" : "");
    buffer_free(&text);

    json *details = subject_to_details(self->arena, about);
    json_set(details, "causes", self->list);
    return error_with_details(err, details);
}
