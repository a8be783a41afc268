/* The verbs that are one request and one answer. */
#include "rest/route.h"

#include "errors.h"
#include "object/object.h"
#include "options.h"
#include "schema/builtin.h"
#include "schema/protobuf.h"

typedef struct call {
    lw_context *ctx;
    lw_client *client;
    arena arena;
    const resource_info *resource;
    const char *namespace_name;
    const char *name; /* NULL for a collection */
    const char *subresource;
    buffer path;
    buffer body;
    request request;
} call;

static lw_error *begin(call *self, lw_object **out, lw_context *ctx, lw_client *client,
                       const char *method, const char *resource) {
    *self = (call){.ctx = ctx, .client = client, .namespace_name = lw_client_namespace(client)};
    if (out)
        *out = NULL;
    lw_error *err = discovery_resolve(&self->resource, ctx, client, resource);
    if (err)
        return err;
    self->request = (request){.method = method,
                              .accept = route_accept(client, self->resource, ROUTE_WHOLE),
                              .content_type = JSON_MEDIA_TYPE};
    return NULL;
}

static lw_error *aim_at_key(call *self, const char *key, const char *subresource) {
    const char *slash = key ? strchr(key, '/') : NULL;
    if (slash && !self->resource->is_namespaced)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the key %s has a namespace, but %s have none", key,
                            self->resource->plural);
    if (slash)
        self->namespace_name = arena_copy(&self->arena, key, (size_t)(slash - key));
    self->name = slash ? slash + 1 : key ? key : "";
    self->subresource = subresource;
    return route_path(&self->path, self->resource, self->namespace_name, self->name, subresource);
}

/* Telling the context's observers. */

static const char *make_key(call *self, const char *name) {
    if (text_is_empty(name) || !self->resource->is_namespaced)
        return name ? name : "";
    return arena_printf(&self->arena, "%s/%s", self->namespace_name, name);
}

/* A server answers with the object's last state whether or not that was the end of it. */
static bool is_gone(const json *metadata, bool is_delete) {
    if (!json_has(metadata, "deletionTimestamp"))
        return is_delete;
    return json_count(json_get(metadata, "finalizers")) == 0 &&
           json_integer_at(metadata, "deletionGracePeriodSeconds", -1) == 0;
}

static void report(call *self, const json *answer, bool is_known) {
    bool is_delete = text_equal(self->request.method, "DELETE");
    bool is_status = text_equal(json_text_at(answer, "kind"), "Status");
    const json *metadata = json_get(answer, is_status ? "details" : "metadata");
    bool is_object =
        !is_status && answer &&
        text_is_one_of(json_text_at(answer, "kind"), TEXT_LIST("", self->resource->kind));
    const char *key = make_key(self, is_object ? json_text_at(metadata, "name") : self->name);

    write_report written = {
        .client = self->client,
        .resource = self->resource,
        .key = key ? key : "",
        .uid = json_text_at(metadata, "uid"),
        .resource_version = json_text_at(metadata, "resourceVersion"),
        .object = is_object ? answer : NULL,
    };
    if (!is_known || !key)
        written.outcome = WRITE_UNKNOWN;
    else if (is_delete && !self->name) /* the answer lists what was found, not what became of it */
        written.outcome = WRITE_COLLECTED;
    else if (is_object ? is_gone(metadata, is_delete) : is_delete)
        written.outcome = WRITE_DELETED;
    context_report_write(self->ctx, &written);
}

static void report_answer(call *self, const json *answer) {
    if (self->name || !text_equal(self->request.method, "DELETE")) {
        report(self, answer, true);
        return;
    }
    if (text_equal(json_text_at(answer, "kind"), "Status")) /* it does not say what went */
        report(self, NULL, false);
    JSON_EACH_ITEM(item, json_get(answer, "items"))
        report(self, item, true);
}

static lw_error *perform(call *self, lw_object **out) {
    self->request.path = route_text(&self->path);
    self->request.body = buffer_bytes(&self->body);
    if (!self->request.path || self->body.failed || self->arena.failed)
        return error_out_of_memory();

    bool is_observed = self->request.is_write && context_has_observer(self->ctx);
    json *answer = NULL;
    lw_error *err = request_call(out || is_observed ? &answer : NULL, &self->arena, self->ctx,
                                 self->client, self->request);
    if (is_observed && !err)
        report_answer(self, answer);
    else if (is_observed && lw_error_outcome_is_unknown(err))
        report(self, NULL, false);
    if (err || !out)
        return err;
    err = object_from_tree(out, answer);
    return err && self->request.is_write ? error_with_unknown_outcome(err) : err;
}

/* Sends the request unless making it has failed with `err`, and cleans up. */
static lw_error *finish(call *self, lw_object **out, lw_error *err) {
    if (!err)
        err = perform(self, out);
    buffer_free(&self->body);
    buffer_free(&self->path);
    arena_free(&self->arena);
    return err;
}

lw_error *lw_get(lw_object **out, lw_context *ctx, lw_client *client, const char *resource,
                 const char *key, const lw_get_options *options) {
    call self;
    lw_get_options given;
    lw_error *err = begin(&self, out, ctx, client, "GET", resource);
    if (!err)
        err = OPTIONS_READ(&given, options);
    if (!err) {
        err = aim_at_key(&self, key, given.subresource);
        route_add_text(&self.path, "resourceVersion", given.resource_version);
        if (given.metadata_only)
            self.request.accept = route_accept(client, self.resource, ROUTE_METADATA);
    }
    return finish(&self, out, err);
}

/* Writing. */

static lw_error *add_write_options(call *self, const lw_write_options *options, bool is_apply) {
    if (options->force && !is_apply)
        return lw_error_new(LW_ERROR_BAD_INPUT, "force is only for LW_PATCH_APPLY");
    self->request.is_write = !options->dry_run;
    route_add_text(&self->path, "dryRun", options->dry_run ? "All" : NULL);
    route_add_text(&self->path, "force", options->force ? "true" : NULL);
    route_add_text(&self->path, "fieldValidation", options->field_validation);
    route_add_text(&self->path, "fieldManager",
                   text_is_empty(options->field_manager) ? self->client->field_manager
                                                         : options->field_manager);
    return NULL;
}

/* The caller has named the resource already, so need not name its kind too. */
static json *make_typed_tree(call *self, const lw_object *object) {
    json *tree = object_to_tree(&self->arena, object);
    bool is_of_resource = text_is_one_of(self->subresource, TEXT_LIST("", "status"));
    if (is_of_resource && !json_has(tree, "apiVersion"))
        json_set_text(tree, "apiVersion", self->resource->api_version);
    if (is_of_resource && !json_has(tree, "kind"))
        json_set_text(tree, "kind", self->resource->kind);
    return tree;
}

/* Protobuf has no room for an unknown field or a wrong type. Those go as JSON, for the server to
 * judge. */
static bool write_protobuf(call *self, const json *tree) {
    const char *api_version = json_text_at(tree, "apiVersion");
    const char *kind = json_text_at(tree, "kind");
    if (!route_uses_protobuf(self->client, self->resource) || !protobuf_supports(api_version, kind))
        return false;
    json *normal = json_clone(&self->arena, tree);
    json *unknown = json_new_array(&self->arena);
    if (self->arena.failed)
        return false;

    lw_error *err = schema_normalize(builtin_schema(api_version, kind), normal, unknown);
    bool fits = !err && json_count(unknown) == 0;
    lw_error_free(err);
    if (fits) {
        lw_error_free(
            protobuf_encode(&self->body, normal)); /* it can only lack memory, which shows */
        self->request.content_type = PROTOBUF_MEDIA_TYPE;
    }
    return fits;
}

static lw_error *make_write(call *self, const lw_object *object, const lw_write_options *options) {
    lw_write_options given;
    lw_error *err = OPTIONS_READ(&given, options);
    if (err)
        return err;
    if (lw_object_type(object) != LW_TYPE_MAP)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the object to write must be a map");

    if (*lw_object_namespace(object))
        self->namespace_name = lw_object_namespace(object);
    self->name = lw_object_name(object);
    self->subresource = given.subresource;
    const json *tree = make_typed_tree(self, object);
    if (!write_protobuf(self, tree))
        json_write(&self->body, tree);

    bool is_to_collection =
        text_equal(self->request.method, "POST") && text_is_empty(given.subresource);
    err = route_path(&self->path, self->resource, self->namespace_name,
                     is_to_collection ? NULL : self->name, given.subresource);
    return err ? err : add_write_options(self, &given, false);
}

lw_error *lw_create(lw_object **out, lw_context *ctx, lw_client *client, const char *resource,
                    const lw_object *object, const lw_write_options *options) {
    call self;
    lw_error *err = begin(&self, out, ctx, client, "POST", resource);
    return finish(&self, out, err ? err : make_write(&self, object, options));
}

lw_error *lw_update(lw_object **out, lw_context *ctx, lw_client *client, const char *resource,
                    const lw_object *object, const lw_write_options *options) {
    call self;
    lw_error *err = begin(&self, out, ctx, client, "PUT", resource);
    return finish(&self, out, err ? err : make_write(&self, object, options));
}

static lw_error *make_patch(call *self, const char *key, lw_patch_type type, const lw_object *patch,
                            const lw_write_options *options) {
    static const char *const media_types[] = {
        [LW_PATCH_MERGE] = "application/merge-patch+json",
        [LW_PATCH_JSON] = "application/json-patch+json",
        [LW_PATCH_STRATEGIC] = "application/strategic-merge-patch+json",
        [LW_PATCH_APPLY] = "application/apply-patch+yaml",
    };
    if ((size_t)type >= COUNT_OF(media_types))
        return lw_error_new(LW_ERROR_BAD_INPUT, "there is no patch type %d", (int)type);
    if (lw_object_type(patch) != (type == LW_PATCH_JSON ? LW_TYPE_ARRAY : LW_TYPE_MAP))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "a JSON patch must be an array, and any other a map");
    lw_write_options given;
    lw_error *err = OPTIONS_READ(&given, options);
    if (!err)
        err = aim_at_key(self, key, given.subresource);
    if (err)
        return err;

    self->request.content_type = media_types[type];
    if (type == LW_PATCH_APPLY) {
        json *tree = make_typed_tree(self, patch);
        if (!json_has(tree, "metadata.name"))
            json_set_text(json_ensure_object(tree, "metadata"), "name", self->name);
        json_write(&self->body, tree);
    } else {
        object_write(&self->body, patch);
    }
    return add_write_options(self, &given, type == LW_PATCH_APPLY);
}

lw_error *lw_patch(lw_object **out, lw_context *ctx, lw_client *client, const char *resource,
                   const char *key, lw_patch_type type, const lw_object *patch,
                   const lw_write_options *options) {
    call self;
    lw_error *err = begin(&self, out, ctx, client, "PATCH", resource);
    return finish(&self, out, err ? err : make_patch(&self, key, type, patch, options));
}

/* Deleting. */

static const char *unless_empty(const char *text) {
    return text_is_empty(text) ? NULL : text;
}

static lw_error *add_delete_options(call *self, const lw_delete_options *options) {
    lw_delete_options given;
    lw_error *err = OPTIONS_READ(&given, options);
    if (err)
        return err;
    if (given.grace_period_seconds < LW_GRACE_NONE)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the grace period is negative");

    /* An empty precondition is sent as it is: it fails, where leaving it out would delete. */
    json *body = json_build(&self->arena,
                            "{kind: 'DeleteOptions', apiVersion: 'v1', propagationPolicy: %s, "
                            "preconditions: {uid: %s, resourceVersion: %s}, dryRun: [%s]}",
                            unless_empty(given.propagation), given.uid, given.resource_version,
                            given.dry_run ? "All" : NULL);
    if (given.grace_period_seconds != 0)
        json_set_integer(body, "gracePeriodSeconds",
                         given.grace_period_seconds == LW_GRACE_NONE ? 0
                                                                     : given.grace_period_seconds);
    json_write(&self->body, body);
    self->request.is_write = !given.dry_run;
    return NULL;
}

lw_error *lw_delete(lw_object **out, lw_context *ctx, lw_client *client, const char *resource,
                    const char *key, const lw_delete_options *options) {
    call self;
    lw_error *err = begin(&self, out, ctx, client, "DELETE", resource);
    if (!err)
        err = aim_at_key(&self, key, NULL);
    return finish(&self, out, err ? err : add_delete_options(&self, options));
}

static lw_error *aim_at_collection(call *self, const lw_list_options *which) {
    lw_list_options given;
    lw_error *err = OPTIONS_READ(&given, which);
    if (err)
        return err;
    if (self->resource->is_namespaced && text_is_empty(given.namespace_name))
        return lw_error_new(LW_ERROR_BAD_INPUT, "name the namespace whose %s are to be deleted",
                            self->resource->plural);
    self->namespace_name = given.namespace_name;
    err = route_collection(&self->path, self->resource, &given);
    route_add_text(&self->path, "resourceVersion", given.resource_version);
    route_add_text(&self->path, "resourceVersionMatch", given.resource_version_match);
    return err;
}

lw_error *lw_delete_collection(lw_context *ctx, lw_client *client, const char *resource,
                               const lw_list_options *which, const lw_delete_options *options) {
    call self;
    lw_error *err = begin(&self, NULL, ctx, client, "DELETE", resource);
    if (!err)
        err = aim_at_collection(&self, which);
    return finish(&self, NULL, err ? err : add_delete_options(&self, options));
}
