#include "registry/kinds/defaults.h"

static bool is_unset(const json *object, const char *key) {
    const json *value = json_get(object, key);
    return json_is_absent(value) || (value->type == JSON_STRING && value->length == 0);
}

void default_text(json *object, const char *key, const char *value) {
    if (is_unset(object, key))
        json_set_text(object, key, value);
}

void default_integer(json *object, const char *key, int64_t value) {
    if (is_unset(object, key))
        json_set_integer(object, key, value);
}

void default_boolean(json *object, const char *key, bool value) {
    if (is_unset(object, key))
        json_set_boolean(object, key, value);
}
