#include "registry/kinds/default_table.h"

static void descend(json *value, const default_rule *rule) {
    if (rule->inside)
        apply_default_table(value, rule->inside);
    if (rule->adjust)
        rule->adjust(value);
}

/* Its text stays in the table. */
static json *new_default(arena *arena, const default_rule *rule) {
    json *value = json_new_null(arena);
    *value = rule->value;
    value->arena = arena;
    return value;
}

void apply_default_table(json *object, const default_rule *table) {
    for (const default_rule *rule = table; object && rule->key; rule++) {
        json_key key = json_key_of(rule->key);
        json *member = json_get_keyed(object, key);
        if (json_is_absent(member) && rule->value.type != JSON_NULL)
            member = json_set_keyed(object, key, new_default(object->arena, rule));
        if (json_is(member, JSON_OBJECT))
            descend(member, rule);
        JSON_EACH_ITEM(item, member)
            descend(item, rule);
    }
}
