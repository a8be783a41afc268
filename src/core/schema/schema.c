#include "schema/schema.h"

const schema_field *schema_find_field(const schema *self, const char *name) {
    return name ? schema_find_keyed(self, json_key_of(name)) : NULL;
}

const schema_field *schema_find_keyed(const schema *self, json_key name) {
    size_t low = 0;
    size_t high = self ? self->field_count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = json_order_keys(schema_field_key(&self->fields[middle]), name);
        if (order == 0)
            return &self->fields[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
