#include "log.h"
#include "net/url.h"
#include "registry/custom/check_definition.h"
#include "registry/custom/cleanup.h"
#include "registry/custom/definition.h"
#include "registry/custom/serving.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"

static void note_stored_version(json *crd) {
    json *name = json_get(crd_storage_version(crd), "name");
    if (name && !json_contains_text(json_at(crd, "status.storedVersions"), json_text(name)))
        json_append(json_ensure_array(crd, "status.storedVersions"), name);
}

static void set_defaults(json *crd) {
    json *spec = json_get(crd, "spec");
    json *names = json_get(spec, "names");
    const char *kind = json_text_at(names, "kind");
    if (*kind) {
        char *lowered = arena_string(crd->arena, kind);
        text_lower(lowered);
        default_text(names, "singular", lowered);
        default_text(names, "listKind", arena_printf(crd->arena, "%sList", kind));
    }
    if (!json_has(spec, "conversion"))
        json_set(spec, "conversion", json_build(crd->arena, "{strategy: 'None'}"));
    default_integer(json_at(spec, "conversion.webhook.clientConfig.service"), "port", HTTPS_PORT);
    if (json_count(json_at(crd, "status.storedVersions")) == 0)
        note_stored_version(crd);
}

static void prepare(operation *op, json *crd, const json *old) {
    (void)old;
    if (!*op->subresource)
        note_stored_version(crd);
}

static lw_error *claim(operation *op, json *crd, const json *old) {
    if (!*op->subresource)
        warn_about_definition(op, crd, old);
    return NULL;
}

/* The server's own writes come from a sync, or are followed by one. */
static void after_write(operation *op, const json *crd, const json *old) {
    (void)crd;
    (void)old;
    lw_error *err = operation_is_by_server(op) ? NULL : serving_sync(op->registry);
    if (err)
        log_warn("a CRD is stored, but not served yet", LOG_TEXT("name", op->name), LOG_CAUSE(err));
    lw_error_free(err);
}

static lw_error *start(registry *registry) {
    lw_error *err = serving_start(registry);
    if (!err)
        cleanup_start(registry);
    return err;
}

const kind_rules custom_resource_definition_rules = {
    .group = "apiextensions.k8s.io",
    .kind = "CustomResourceDefinition",
    .allows_bare_finalizers = true,
    .needs_version = true,
    .generation = TEXT_LIST("spec"),
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = check_definition,
    .claim = claim,
    .after_write = after_write,
    .has_no_dependents = true,
    .begin_deletion = cleanup_begin,
    .start = start,
};
