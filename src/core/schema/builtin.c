#include "schema/builtin.h"

#include <stdlib.h>

#define META_VERSION "meta.k8s.io/v1"

static int compare_kinds(const void *first, const void *second) {
    const builtin_kind *a = first;
    const builtin_kind *b = second;
    int order = strcmp(a->api_version, b->api_version);
    return order != 0 ? order : strcmp(a->kind, b->kind);
}

static const schema *find_kind(const char *api_version, const char *kind) {
    const builtin_kind wanted = {api_version, kind};
    const builtin_kind *found =
        bsearch(&wanted, builtin_kinds, builtin_kind_count, sizeof wanted, compare_kinds);
    return found ? found->schema : NULL;
}

const schema *builtin_schema(const char *api_version, const char *kind) {
    if (!api_version || !kind)
        return NULL;
    const schema *found = find_kind(api_version, kind);
    bool is_in_every_group =
        !found && text_is_one_of(kind, TEXT_LIST("CreateOptions", "DeleteOptions", "GetOptions",
                                                 "ListOptions", "PatchOptions", "UpdateOptions",
                                                 "WatchEvent"));
    return is_in_every_group ? find_kind(META_VERSION, kind) : found;
}

const schema *builtin_metadata_schema(void) {
    return schema_find_field(find_kind(META_VERSION, "PartialObjectMetadata"), "metadata")->schema;
}
