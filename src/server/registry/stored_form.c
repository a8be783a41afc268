#include "registry/stored_form.h"

static json *settle(const schema *type, json *value) {
    if (type->type == SCHEMA_STRUCT) {
        JSON_EACH_MEMBER(member, value) {
            bool is_container = member->value->type >= JSON_ARRAY;
            const schema_field *field =
                is_container ? schema_find_keyed(type, json_member_key(member)) : NULL;
            if (field)
                member->value = settle(field->schema, member->value);
        }
    } else if (type->element && !type->is_wrapped) {
        if (json_count(value) == 0)
            return json_new_null(value->arena);
        JSON_EACH_ITEM(item, value)
            settle(type->element, item);
        JSON_EACH_MEMBER(member, value)
            member->value = settle(type->element, member->value);
    } else if (type->type == SCHEMA_BYTES && value->type == JSON_NULL) {
        return json_new_text(value->arena, "");
    } else if (type->is_wrapped && value->type == JSON_NULL) {
        return json_new_array(value->arena);
    }
    return value;
}

void stored_form_settle(const schema *type, json *object) {
    settle(type, object);
}
