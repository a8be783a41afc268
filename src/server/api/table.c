#include "api/table.h"

#include "api/encode.h"
#include "registry/kinds/cells.h"

static void fill_plain_row(json *cells, const json *object, const resource *source) {
    (void)source;
    json_append(cells, json_new_text(cells->arena, json_text_at(object, "metadata.name")));
    json_append(cells,
                json_new_text(cells->arena, json_text_at(object, "metadata.creationTimestamp")));
}

static const kind_rules plain_rules = {
    .columns = (const table_column[]){{"Name", .format = "name"}, {"Created At", "date"}, {0}},
    .fill_row = fill_plain_row,
};

static void fill_scale_row(json *cells, const json *scale, const resource *source) {
    (void)source;
    cell_name(cells, scale);
    cell_integer(cells, json_integer_at(scale, "spec.replicas", 0));
    cell_integer(cells, json_integer_at(scale, "status.replicas", 0));
    cell_age(cells, scale);
}

static const kind_rules scale_rules = {
    .columns =
        (const table_column[]){
            NAME_COLUMN, {"Desired", "integer"}, {"Available", "integer"}, AGE_COLUMN, {0}},
    .fill_row = fill_scale_row,
};

const kind_rules *table_rules(const resource *source, const json *object) {
    bool is_own_kind = !object || text_equal(json_text_at(object, "kind"), source->api->kind);
    if (!is_own_kind && text_equal(json_text_at(object, "kind"), "Scale"))
        return &scale_rules;
    return is_own_kind && source->rules->columns ? source->rules : &plain_rules;
}

json *table_columns(arena *arena, const kind_rules *rules) {
    json *columns = json_new_array(arena);
    for (const table_column *column = rules->columns; column->name; column++) {
        json_append(columns,
                    json_build(arena,
                               "{name: %s, type: %s, format: %s, description: %s, priority: %d}",
                               column->name, column->type ? column->type : "string",
                               column->format ? column->format : "",
                               column->description ? column->description : "", column->priority));
    }
    return columns;
}

json *table_row(const representation *as, const resource *source, json *object) {
    json *cells = json_new_array(object->arena);
    const kind_rules *rules = table_rules(source, object);
    rules->fill_row(cells, object, source);
    json *conditions = rules->row_conditions ? rules->row_conditions(object) : NULL;
    const representation inner = {.view = as->row_view, .is_beta = as->is_beta};
    json *shown = encode_view(&inner, source, object, false);
    return json_build(object->arena, "{cells: %j, conditions: %j, object: %j}", cells, conditions,
                      shown ? shown : json_new_null(object->arena));
}
