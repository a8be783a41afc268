#include "workloads/workload.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_DIGITS = 10
};

int64_t parse_ordinal(const char *text) {
    size_t length = text ? strspn(text, "0123456789") : 0;
    if (length == 0 || length > MOST_DIGITS || text[length] || (length > 1 && *text == '0'))
        return -1;
    return strtoll(text, NULL, 10);
}

object_key object_key_of(const lw_object *object) {
    object_key key;
    snprintf(key.text, sizeof key.text, "%s/%s", lw_object_namespace(object),
             lw_object_name(object));
    return key;
}

lw_error *delete_unchanged(lw_context *ctx, const control *self, const char *resource,
                           const lw_object *object, const char *propagation) {
    const lw_delete_options options = {
        .size = sizeof options,
        .propagation = propagation,
        .uid = lw_object_uid(object),
        .resource_version = lw_object_resource_version(object),
    };
    return lw_error_ignore(
        lw_delete(NULL, ctx, self->client, resource, object_key_of(object).text, &options),
        LW_ERROR_NOT_FOUND);
}

bool pod_list_reserve(pod_list *list, size_t capacity) {
    *list = (pod_list){.items = (const lw_object **)calloc(capacity + 1, sizeof *list->items)};
    return list->items != NULL;
}

lw_error *pod_list_of(pod_list *out, const lw_snapshot *pods) {
    if (!pod_list_reserve(out, lw_snapshot_count(pods)))
        return out_of_memory();
    for (size_t i = 0; i < lw_snapshot_count(pods); i++)
        pod_list_add(out, lw_snapshot_item(pods, i));
    return NULL;
}

void pod_list_clear(pod_list *list) {
    free((void *)list->items);
    *list = (pod_list){0};
}

void requeue_at(lw_request *request, int64_t time_ms) {
    if (time_ms != LW_FOREVER)
        lw_request_requeue_after(request, greatest(time_ms - lw_now_ms(), 1));
}
