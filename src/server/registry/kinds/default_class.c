#include "registry/kinds/default_class.h"

#include "cache/snapshot.h"
#include "registry/kinds/checks.h"

const char *find_default_class(arena *arena, const resource *classes,
                               bool (*is_default)(const json *class)) {
    static const filter everything;
    static const char created[] = "metadata.creationTimestamp";
    const json *newest = NULL;
    snapshot *all = snapshot_now(classes->collection);
    scan walk = scan_begin(all, &everything, NULL);
    for (record *each; (each = scan_next(&walk));) {
        const json *class = record_parse(each, arena);
        if (is_default(class) &&
            strcmp(json_text_at(class, created), json_text_at(newest, created)) > 0)
            newest = class;
    }
    snapshot_free(all);
    return text_or_null(json_text_at(newest, "metadata.name"));
}

bool is_default_storage_class(const json *class) {
    return is_annotated_true(class, "storageclass.kubernetes.io/is-default-class") ||
           is_annotated_true(class, "storageclass.beta.kubernetes.io/is-default-class");
}
