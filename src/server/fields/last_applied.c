#include "fields/apply.h"

#define LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

static const char *last_applied_text(const json *object) {
    return json_text(json_get(json_at(object, "metadata.annotations"), LAST_APPLIED));
}

field_set *last_applied_fields(arena *arena, const field_manager *manager, const json *live) {
    json *last = NULL;
    lw_error_free(json_parse(&last, arena, bytes_of(last_applied_text(live))));
    shape shape = shape_of(manager->schema);
    if (!text_equal(json_text_at(last, "apiVersion"), manager->api_version) ||
        !text_equal(json_text_at(last, "kind"), json_text_at(live, "kind")) ||
        shape_find_fault(arena, shape, last) || shape_find_fault(arena, shape, live))
        return NULL;

    comparison since = shape_compare(arena, shape, last, live);
    return field_set_difference(arena, shape_fields_of(arena, shape, last),
                                field_set_union(arena, since.changed, since.removed));
}

void last_applied_refresh(json *object, const json *configuration) {
    if (!*last_applied_text(object))
        return;

    json *plain = json_clone(object->arena, configuration);
    json_remove(json_at(plain, "metadata.annotations"), LAST_APPLIED);
    buffer text = {0};
    write_json_like_go(&text, plain);
    buffer_append_char(&text, '\n');
    json *annotations = json_at(object, "metadata.annotations");
    json_set_text(annotations, LAST_APPLIED, buffer_text(&text));
    buffer_free(&text);

    size_t size = 0;
    JSON_EACH_MEMBER(annotation, annotations)
        size += strlen(annotation->key) + strlen(json_text(annotation->value));
    if (size > MOST_ANNOTATION_BYTES)
        json_remove(annotations, LAST_APPLIED);
}
