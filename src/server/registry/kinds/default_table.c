#include "registry/kinds/default_table.h"

static void descend(json *value, const default_rule *rule) {
    if (rule->inside)
        apply_default_table(value, rule->inside);
    if (rule->adjust)
        rule->adjust(value);
}

void apply_default_table(json *object, const default_rule *table) {
    for (const default_rule *rule = table; object && rule->key; rule++) {
        json *member = json_get(object, rule->key);
        if (json_is_absent(member) && rule->value.type != JSON_NULL)
            member = json_set(object, rule->key, json_clone(object->arena, &rule->value));
        if (json_is(member, JSON_OBJECT))
            descend(member, rule);
        JSON_EACH_ITEM(item, member)
            descend(item, rule);
    }
}
