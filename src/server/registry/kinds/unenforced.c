#include "registry/kinds/unenforced.h"

#include "registry/kinds/checks.h"

void warn_unenforced(operation *op, const char *what) {
    operation_warn(op, "listwatch stores %s but does not enforce it", what);
}

lw_error *admit_unenforced(operation *op, json *object, const json *old) {
    (void)object;
    if (!old)
        warn_unenforced(op, arena_printf(op->arena, "this %s", op->resource->api->kind));
    return NULL;
}

lw_error *admit_unenforced_admission(operation *op, json *object, const json *old) {
    /* One that is already there can still lose its finalizers and be deleted. */
    const registry_options *options = &op->registry->options;
    bool asks_for_more = !old || (!*op->subresource && (has_changed(object, old, "spec") ||
                                                        has_changed(object, old, "webhooks")));
    if (asks_for_more && options->is_exposed && !options->allows_unenforced_admission)
        return status_forbidden(operation_subject(op),
                                "listwatch would not enforce it, and this server listens beyond "
                                "loopback; --allow-unenforced-admission stores it anyway");
    return admit_unenforced(op, object, old);
}
