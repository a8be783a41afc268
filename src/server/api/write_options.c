#include "api/write_options.h"

#include "api/body.h"
#include "registry/metadata.h"

static bool is_control(char character) {
    return (unsigned char)character < ' ' || character == 0x7f;
}

/* The product's name: "kubectl" of "kubectl/v1.34.3 (linux/amd64)". */
static const char *manager_from_agent(const request *self) {
    char name[LONGEST_MANAGER];
    size_t length = 0;
    for (const char *at = request_header(self, "user-agent");
         *at && *at != '/' && length < sizeof name; at++) {
        if (!is_control(*at))
            name[length++] = *at;
    }
    return json_new_text_from_bytes(self->arena, (bytes){name, length})->text;
}

operation request_operation(request *self) {
    return (operation){
        .registry = self->api->registry,
        .arena = self->arena,
        .resource = self->resource,
        .subresource = self->access.subresource,
        .namespace = self->resource->api->is_namespaced ? self->access.namespace : "",
        .name = self->access.name,
        .user = &self->user,
        .manager = manager_from_agent(self),
        .arrival = {self->began_us, self->access.verb, request_header(self, "user-agent")},
        .timeout_ms = self->timeout_ms,
    };
}

static void read_manager(causes *found, operation *op, const char *manager) {
    if (text_is_empty(manager))
        return;
    op->manager = manager;
    check_manager(found, PATH_FIELD(NULL, "fieldManager"), manager);
}

static void read_common(causes *found, operation *op, const request *self) {
    static const char *const validations[] = {
        [FIELDS_WARN] = "Warn", [FIELDS_IGNORE] = "Ignore", [FIELDS_STRICT] = "Strict", NULL};

    read_manager(found, op, request_parameter(self, "fieldManager"));
    JSON_EACH_ITEM(mode, json_get(self->query, "dryRun")) {
        op->is_dry_run = true;
        if (!text_equal(mode->text, "All"))
            cause_unsupported(found, PATH_FIELD(NULL, "dryRun"), mode, TEXT_LIST("All"));
    }

    const char *validation = request_parameter(self, "fieldValidation");
    for (int i = 0; validations[i]; i++) {
        if (text_equal(validation, validations[i]))
            op->validation = (field_validation)i;
    }
    if (!text_is_empty(validation) && !text_is_one_of(validation, validations))
        cause_unsupported(found, PATH_FIELD(NULL, "fieldValidation"),
                          json_new_text(self->arena, validation), validations);
}

lw_error *write_options_read(operation *op, const request *self, const char *kind) {
    causes found = {self->arena};
    read_common(&found, op, self);
    return causes_to_error(&found, (subject){"meta.k8s.io", kind, ""});
}

lw_error *patch_options_read(operation *op, bool *force, const request *self, patch_type type) {
    causes found = {self->arena};
    *force = request_flag(self, "force");
    if (type == PATCH_APPLY && text_is_empty(request_parameter(self, "fieldManager")))
        cause_required(&found, PATH_FIELD(NULL, "fieldManager"), "is required for apply patch");
    if (type != PATCH_APPLY && request_parameter(self, "force"))
        cause_forbidden(&found, PATH_FIELD(NULL, "force"),
                        "may not be specified for non-apply patch");
    read_common(&found, op, self);
    return causes_to_error(&found, (subject){"meta.k8s.io", "PatchOptions", ""});
}

static lw_error *delete_options_from_query(json **out, const request *self) {
    *out = json_build(
        self->arena,
        "{propagationPolicy: %s, dryRun: %j, preconditions: {uid: %s, resourceVersion: %s}}",
        request_parameter(self, "propagationPolicy"), json_get(self->query, "dryRun"),
        text_or_null(request_parameter(self, "uid")),
        text_or_null(request_parameter(self, "resourceVersion")));
    if (request_parameter(self, "orphanDependents"))
        json_set_boolean(*out, "orphanDependents", request_flag(self, "orphanDependents"));

    int64_t period = 0;
    lw_error *err = request_integer(&period, self, "gracePeriodSeconds");
    if (request_parameter(self, "gracePeriodSeconds"))
        json_set_integer(*out, "gracePeriodSeconds", period);
    return err;
}

static lw_error *conform_delete_options(json *options, body_type type) {
    const char *kind = json_text_at(options, "kind");
    if (*kind && !text_equal(kind, type.kind))
        return status_bad_request("the body of a DELETE must be DeleteOptions, not %s", kind);
    return status_as_bad_request(schema_normalize(type.schema, options, NULL));
}

lw_error *delete_options_read(json **out, operation *op, request *self) {
    const body_type type = {"meta.k8s.io/v1", "DeleteOptions",
                            builtin_schema("meta.k8s.io/v1", "DeleteOptions")};
    document body;
    lw_error *err = body_read_object(&body, self, type, true);
    if (!err && body.value)
        err = conform_delete_options(body.value, type);
    if (lw_error_is(err, LW_ERROR_BAD_REQUEST))
        return status_as_unexplained(err);

    *out = body.value;
    if (!err && !*out)
        err = delete_options_from_query(out, self);
    op->is_dry_run = json_count(json_get(*out, "dryRun")) > 0;
    return err ? err : registry_check_delete_options(*out);
}
