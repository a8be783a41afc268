#include "store/etcd/beta_definition.h"

/* What v1beta1 says once if it is the same in all versions, and its name in a version. */
static const struct {
    const char *shared;
    const char *own;
} version_parts[] = {
    {"validation", "schema"},
    {"subresources", "subresources"},
    {"additionalPrinterColumns", "additionalPrinterColumns"},
    {"selectableFields", "selectableFields"},
};

static json *take(json *object, const char *key) {
    return json_get(object, key) ? json_remove(object, key) : NULL;
}

static void give(json *object, const char *key, const json *value) {
    if (value && json_is(object, JSON_OBJECT))
        json_set(object, key, json_clone(object->arena, value));
}

static void upgrade_versions(json *spec) {
    take(spec, "version"); /* it repeats the name of the first */
    for (size_t i = 0; i < COUNT_OF(version_parts); i++) {
        const json *shared = take(spec, version_parts[i].shared);
        JSON_EACH_ITEM(version, json_get(spec, "versions"))
            give(version, version_parts[i].own, shared);
    }
    JSON_EACH_ITEM(version, json_get(spec, "versions")) {
        JSON_EACH_ITEM(column, json_get(version, "additionalPrinterColumns"))
            give(column, "jsonPath", take(column, "JSONPath"));
    }
}

static void upgrade_conversion(json *conversion, arena *arena) {
    json *webhook = json_new_object(arena);
    give(webhook, "clientConfig", take(conversion, "webhookClientConfig"));
    give(webhook, "conversionReviewVersions", take(conversion, "conversionReviewVersions"));
    if (json_count(webhook) > 0)
        give(conversion, "webhook", webhook);
}

void beta_definition_upgrade(json *object) {
    if (!text_equal(json_text_at(object, "apiVersion"), "apiextensions.k8s.io/v1beta1"))
        return;
    json_set_text(object, "apiVersion", "apiextensions.k8s.io/v1");
    upgrade_versions(json_get(object, "spec"));
    upgrade_conversion(json_at(object, "spec.conversion"), object->arena);
}
