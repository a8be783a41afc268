#include "schema/schema.h"

#include "json/internal.h"

const schema_field *schema_find_field(const schema *self, const char *name) {
    size_t low = 0;
    size_t high = self && name ? self->field_count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = json_compare_keys(self->fields[middle].name, name);
        if (order == 0)
            return &self->fields[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
