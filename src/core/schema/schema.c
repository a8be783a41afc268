#include "schema/schema.h"

const schema_field *schema_find_field(const schema *self, const char *name) {
    return name ? schema_find_keyed(self, json_key_of(name)) : NULL;
}

const schema_field *schema_find_keyed(const schema *self, json_key name) {
    size_t low = 0;
    size_t high = self ? self->field_count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        json_key key = schema_field_key(&self->fields[middle]);
        if (json_keys_equal(key, name))
            return &self->fields[middle];
        if (json_key_precedes(key, name))
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
