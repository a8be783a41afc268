#include "registry/scale.h"

#include "fields/managed_fields.h"
#include "registry/metadata.h"
#include "selector.h"

static lw_error *write_selector(buffer *out, const json *value) {
    if (!json_is(value, JSON_OBJECT)) {
        buffer_append_text(out, json_text(value));
        return NULL;
    }
    bool is_label_selector = json_is(json_get(value, "matchLabels"), JSON_OBJECT) ||
                             json_is(json_get(value, "matchExpressions"), JSON_ARRAY);
    selector parsed = {0};
    lw_error *err = selector_from_json(
        &parsed, value->arena,
        is_label_selector ? value : json_build(value->arena, "{matchLabels: %j}", value));
    if (!err)
        selector_write(out, &parsed);
    return status_as_bad_request(err);
}

lw_error *scale_from_parent(json **out, const resource *source, const json *parent,
                            bool is_for_edit) {
    const scale_paths *paths = source->rules->scale;
    if (!is_for_edit && !json_has(parent, paths->wanted)) {
        const char *problem =
            arena_printf(parent->arena, "the replicas field .%s does not exist", paths->wanted);
        return status_add_cause(
            error_with_code(HTTP_INTERNAL_ERROR, "InternalError", "%s", problem), NULL, NULL,
            problem);
    }

    json *scale = json_build(parent->arena,
                             "{apiVersion: 'autoscaling/v1', kind: 'Scale', metadata: {}, spec: "
                             "{}, status: {replicas: %I}}",
                             json_integer_at(parent, paths->actual, 0));
    for (const char *const *key =
             TEXT_LIST("name", "namespace", "uid", "resourceVersion", "creationTimestamp");
         *key; key++)
        json_set(json_get(scale, "metadata"), *key, json_get(json_get(parent, "metadata"), *key));
    if (json_integer_at(parent, paths->wanted, 0) != 0)
        json_set(json_get(scale, "spec"), "replicas", json_at(parent, paths->wanted));
    if (is_for_edit)
        managed_fields_to_scale(scale, parent, paths->wanted);

    buffer text = {0};
    lw_error *err =
        paths->selector ? write_selector(&text, json_at(parent, paths->selector)) : NULL;
    json_set_text(json_get(scale, "status"), "selector", text_or_null(buffer_text(&text)));
    buffer_free(&text);
    *out = scale;
    return err;
}

static size_t count_steps(const char *path) {
    size_t count = 1;
    for (; *path; path++)
        count += *path == '.';
    return count;
}

lw_error *scale_to_parent(json **out, const operation *op, const json *parent, const json *scale) {
    int64_t replicas = json_integer_at(scale, "spec.replicas", 0);
    causes found = {op->arena};
    check_labels(&found, PATH_FIELD(PATH_FIELD(NULL, "metadata"), "labels"),
                 json_at(scale, "metadata.labels"));
    if (replicas < 0)
        cause_invalid(&found, PATH_FIELD(PATH_FIELD(NULL, "spec"), "replicas"),
                      json_at(scale, "spec.replicas"), "must be greater than or equal to 0");
    if (found.list && !resource_is_custom(op->resource)) /* whose own validation will tell */
        return causes_to_error(&found, (subject){"autoscaling", "Scale", op->name});

    const char *path = op->resource->rules->scale->wanted;
    if (count_steps(path) > JSON_MAX_DEPTH)
        return status_bad_request("the replicas field is nested more than %d deep", JSON_MAX_DEPTH);
    const char *dot = strrchr(path, '.'); /* it is always under spec */
    *out = json_clone(op->arena, parent);
    json_set_integer(json_ensure_object(*out, arena_copy(op->arena, path, (size_t)(dot - path))),
                     dot + 1, replicas);
    if (json_has(scale, "metadata.resourceVersion"))
        json_set(json_get(*out, "metadata"), "resourceVersion",
                 json_at(scale, "metadata.resourceVersion"));
    managed_fields_from_scale(*out, scale, path);
    return NULL;
}
