#include "schema/go_values.h"

#include <math.h>

json *schema_zero_value(arena *arena, const schema *self) {
    switch (self->type) {
    case SCHEMA_BOOLEAN:
        return json_new_boolean(arena, false);
    case SCHEMA_INT32:
    case SCHEMA_INT64:
    case SCHEMA_NUMBER:
    case SCHEMA_INT_OR_STRING:
        return json_new_integer(arena, 0);
    case SCHEMA_STRING:
        return json_new_text(arena, "");
    case SCHEMA_QUANTITY:
        return json_new_text(arena, "0");
    case SCHEMA_STRUCT: {
        json *object = json_new_object(arena);
        schema_add_zero_fields(self, object);
        return object;
    }
    default:
        return json_new_null(arena);
    }
}

json *schema_unset_field(arena *arena, const schema_field *field) {
    if (schema_field_omits_zero_value(field))
        return NULL;
    return field->is_pointer ? json_new_null(arena) : schema_zero_value(arena, field->schema);
}

void schema_add_zero_fields(const schema *self, json *object) {
    for (size_t i = 0; object && i < self->field_count; i++) {
        const schema_field *field = &self->fields[i];
        if (!schema_field_omits_zero_value(field) &&
            !json_get_keyed(object, schema_field_key(field)))
            json_set_keyed(object, schema_field_key(field),
                           schema_unset_field(object->arena, field));
    }
}

const schema_field *schema_choose_alternative(const schema *self, const json *value) {
    for (size_t i = 0; i < SCHEMA_ALTERNATIVE_COUNT; i++) {
        schema_type type = self->alternatives[i].schema->type;
        if ((type == SCHEMA_BOOLEAN && json_is(value, JSON_BOOLEAN)) ||
            (type == SCHEMA_LIST && json_is(value, JSON_ARRAY)) ||
            (type == SCHEMA_STRUCT && json_is(value, JSON_OBJECT)))
            return &self->alternatives[i];
    }
    return NULL;
}

json *schema_new_number(arena *arena, double value) {
    bool is_whole = fabs(value) <= 0x1p53 && value == trunc(value);
    return is_whole ? json_new_integer(arena, (int64_t)value) : json_new_real(arena, value);
}
