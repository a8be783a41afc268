#include "registry/custom/columns.h"

#include "clock.h"
#include "registry/kinds/cells.h"

#include <math.h>

enum {
    MOST_VISITS_PER_ROW = 2 * 1000 * 1000 /* in equal shares for its columns */
};

printer printer_compile(arena *arena, const json *declared) {
    if (json_count(declared) == 0)
        declared = json_build(arena, "[{name: 'Age', type: 'date', jsonPath: "
                                     "'.metadata.creationTimestamp', description: 'The time since "
                                     "the object was created.'}]");
    table_column *columns = arena_zeroed(arena, json_count(declared) + 2, sizeof *columns);
    const json_path **paths = arena_zeroed(arena, json_count(declared) + 1, sizeof(json_path *));
    columns[0] = (table_column)NAME_COLUMN;

    JSON_EACH_ITEM(column, declared) {
        const char *path = json_text_at(column, "jsonPath");
        paths[column_index] = json_path_parse(arena, path);
        if (!paths[column_index])
            break;
        columns[column_index + 1] = (table_column){
            .name = json_text_at(column, "name"),
            .type = json_text_at(column, "type"),
            .format = json_text_at(column, "format"),
            .priority = (int)json_integer_at(column, "priority", 0),
            .description = json_has(column, "description")
                               ? json_text_at(column, "description")
                               : arena_printf(arena, "The value at %s", path),
        };
    }
    return (printer){columns, paths};
}

static const char *date_text(arena *arena, const char *time) {
    int64_t unix_us = 0;
    return !*time || timestamp_parse(time, &unix_us) ? age_text(arena, time) : "<invalid>";
}

/* NULL for a value that does not suit the column. */
static json *make_cell(arena *arena, const char *type, const json *value) {
    bool is_string = json_is(value, JSON_STRING);
    bool is_real = json_is(value, JSON_REAL);
    if (text_equal(type, "string") && value && !is_string)
        return json_new_text(arena,
                             value->type == JSON_NULL ? "<no value>" : json_to_text(arena, value));
    if (text_equal(type, "date"))
        return is_string ? json_new_text(arena, date_text(arena, value->text)) : NULL;
    if (text_equal(type, "integer") && is_real)
        return fabs(value->real) < (double)INT64_MAX ? json_new_integer(arena, (int64_t)value->real)
                                                     : NULL;

    bool suits = text_equal(type, "string")    ? is_string
                 : text_equal(type, "boolean") ? json_is(value, JSON_BOOLEAN)
                                               : is_real || json_is(value, JSON_INTEGER);
    return suits ? json_clone(arena, value) : NULL;
}

void printer_fill_row(const printer *self, json *cells, const json *object) {
    cell_name(cells, object);
    size_t count = 0;
    while (self->paths[count])
        count++;
    for (size_t i = 0; i < count; i++) {
        json *cell =
            make_cell(cells->arena, self->columns[i + 1].type,
                      json_path_first(self->paths[i], object, MOST_VISITS_PER_ROW / count));
        json_append(cells, cell ? cell : json_new_null(cells->arena));
    }
}
