/* The paths of a document: what can be done to each resource. */
#include "openapi/definitions.h"
#include "schema/protobuf.h"

#include <ctype.h>

#define PATCH_DEFINITION "io.k8s.apimachinery.pkg.apis.meta.v1.Patch"

typedef enum payload {
    PAYLOAD_NONE,
    PAYLOAD_OBJECT,
    PAYLOAD_LIST,
    PAYLOAD_PATCH,
    PAYLOAD_DELETE_OPTIONS,
    PAYLOAD_STATUS,
} payload;

typedef struct operation {
    const char *verb;
    const char *method;
    const char *action;
    const char *id_prefix;
    bool is_on_collection;
    payload request;
    payload response;
    const char *const *parameters;
} operation;

#define SELECTING                                                                                  \
    "continue", "fieldSelector", "labelSelector", "limit", "resourceVersion",                      \
        "resourceVersionMatch", "sendInitialEvents", "timeoutSeconds"
#define WRITING "dryRun", "fieldManager", "fieldValidation"
#define DELETING "dryRun", "gracePeriodSeconds", "orphanDependents", "propagationPolicy"

static const operation operations[] = {
    {"list", "get", "list", "list", true, PAYLOAD_NONE, PAYLOAD_LIST,
     TEXT_LIST("allowWatchBookmarks", SELECTING, "watch")},
    {"create", "post", "post", "create", true, PAYLOAD_OBJECT, PAYLOAD_OBJECT, TEXT_LIST(WRITING)},
    {"deletecollection", "delete", "deletecollection", "delete", true, PAYLOAD_DELETE_OPTIONS,
     PAYLOAD_STATUS, TEXT_LIST(SELECTING, DELETING)},
    {"get", "get", "get", "read", false, PAYLOAD_NONE, PAYLOAD_OBJECT, NULL},
    {"update", "put", "put", "replace", false, PAYLOAD_OBJECT, PAYLOAD_OBJECT, TEXT_LIST(WRITING)},
    {"patch", "patch", "patch", "patch", false, PAYLOAD_PATCH, PAYLOAD_OBJECT,
     TEXT_LIST(WRITING, "force")},
    {"delete", "delete", "delete", "delete", false, PAYLOAD_DELETE_OPTIONS, PAYLOAD_STATUS,
     TEXT_LIST(DELETING)},
};

/* A resource or a subresource, and what its operations have in common. */
typedef struct subject {
    definitions *definitions;
    const api_resource *resource;
    json *kind;
    json *object; /* a reference to its definition */
    bool is_in_namespace;
    const char *id_suffix;
} subject;

/* "rbac.authorization" gives RbacAuthorization. */
static char *camel_case(arena *arena, const char *words) {
    char *name = arena_string(arena, words);
    char *end = name;
    for (const char *at = words; *at; at++) {
        bool starts_word = at == words || !isalnum((unsigned char)at[-1]);
        if (isalnum((unsigned char)*at))
            *end++ = (char)(starts_word ? toupper((unsigned char)*at) : *at);
    }
    *end = '\0';
    return name;
}

static char *group_title(arena *arena, const api_resource *resource) {
    char *group = arena_string(arena, *resource->group ? resource->group : "core");
    if (!resource->openapi_schema && text_ends_with(group, ".k8s.io"))
        group[strlen(group) - strlen(".k8s.io")] = '\0';
    return camel_case(arena, group);
}

/* Code generators name functions and modules after these, so they are the reference's. */
static void add_names(json *entry, const subject *target, const operation *row) {
    arena *arena = entry->arena;
    const api_resource *resource = target->resource;
    char *group = group_title(arena, resource);
    bool deletes_all = text_equal(row->verb, "deletecollection");
    json_set_text(entry, "operationId",
                  arena_printf(arena, "%s%s%s%s%s%s%s", row->id_prefix, group,
                               camel_case(arena, resource->version),
                               deletes_all ? "Collection" : "",
                               target->is_in_namespace ? "Namespaced" : "", resource->kind,
                               target->id_suffix));
    group[0] = (char)tolower((unsigned char)group[0]);
    json_set(entry, "tags",
             json_build(arena, "[%s]", arena_printf(arena, "%s_%s", group, resource->version)));
}

static json *parameter(const definitions *self, const char *name, const char *place) {
    const char *type = "string";
    if (text_is_one_of(name, TEXT_LIST("gracePeriodSeconds", "limit", "timeoutSeconds")))
        type = "integer";
    else if (text_is_one_of(name, TEXT_LIST("allowWatchBookmarks", "force", "orphanDependents",
                                            "sendInitialEvents", "watch")))
        type = "boolean";

    json *entry = json_build(self->arena, "{in: %s, name: %s}", place, name);
    if (text_equal(place, "path"))
        json_set_boolean(entry, "required", true);
    json_set_text(self->version == OPENAPI_V2 ? entry : json_ensure_object(entry, "schema"), "type",
                  type);
    return entry;
}

static json *payload_schema(const subject *target, payload what) {
    definitions *self = target->definitions;
    switch (what) {
    case PAYLOAD_LIST:
        return definitions_list(self, target->resource);
    case PAYLOAD_PATCH:
        return definitions_add(self, PATCH_DEFINITION, json_build(self->arena, "{type: 'object'}"));
    case PAYLOAD_DELETE_OPTIONS:
        return definitions_builtin(self, builtin_schema("v1", "DeleteOptions"));
    case PAYLOAD_STATUS:
        return definitions_builtin(self, builtin_schema("v1", "Status"));
    default:
        return target->object;
    }
}

/* kubectl makes a strategic patch only for a resource that lists its media type. */
static json *request_types(const subject *target, payload what) {
    arena *arena = target->definitions->arena;
    if (what != PAYLOAD_PATCH)
        return json_build(arena, "['*/*']");
    return json_build(
        arena, "['application/json-patch+json', 'application/merge-patch+json', %s, %s]",
        target->resource->openapi_schema ? NULL : "application/strategic-merge-patch+json",
        "application/apply-patch+yaml");
}

static json *content(json *media_types, json *body) {
    json *by_type = json_new_object(body->arena);
    JSON_EACH_ITEM(type, media_types)
        json_set(by_type, type->text, json_build(body->arena, "{schema: %j}", body));
    return by_type;
}

static void add_request(json *entry, const subject *target, payload what) {
    arena *arena = entry->arena;
    json *types = request_types(target, what);
    json *body = payload_schema(target, what);
    bool is_required = what != PAYLOAD_DELETE_OPTIONS;
    if (target->definitions->version == OPENAPI_V3) {
        json_set(
            entry, "requestBody",
            json_build(arena, "{content: %j, required: %b}", content(types, body), is_required));
        return;
    }
    json_set(entry, "consumes", types);
    json_insert(json_ensure_array(entry, "parameters"), 0,
                json_build(arena, "{in: 'body', name: 'body', required: %b, schema: %j}",
                           is_required, body));
}

static void add_responses(json *entry, const subject *target, const operation *row) {
    arena *arena = entry->arena;
    json *types = json_build(arena, "['application/json', 'application/yaml', %s]",
                             target->resource->openapi_schema ? NULL : PROTOBUF_MEDIA_TYPE);
    json *body = payload_schema(target, row->response);
    json *success = json_build(arena, "{description: 'Success'}");
    if (target->definitions->version == OPENAPI_V3) {
        json_set(success, "content", content(types, body));
    } else {
        json_set(success, "schema", body);
        json_set(entry, "produces", types);
    }
    bool may_create = row->request == PAYLOAD_OBJECT || row->request == PAYLOAD_PATCH;
    json_set(entry, "responses",
             json_build(arena, "{200: %j, 201: %j, 401: {description: 'Unauthorized'}}", success,
                        may_create ? success : NULL));
}

static json *path_item(json *paths, const definitions *self, const char *path) {
    json *item = json_get(paths, path);
    if (item)
        return item;
    item = json_set(paths, path, json_new_object(self->arena));
    if (strstr(path, "{name}"))
        json_append(json_ensure_array(item, "parameters"), parameter(self, "name", "path"));
    if (strstr(path, "{namespace}"))
        json_append(json_ensure_array(item, "parameters"), parameter(self, "namespace", "path"));
    return item;
}

static void add_operation(json *paths, const char *path, const subject *target,
                          const operation *row) {
    json *entry =
        json_build(paths->arena, "{x-kubernetes-action: %s, x-kubernetes-group-version-kind: %j}",
                   row->action, target->kind);
    add_names(entry, target, row);
    for (const char *const *name = row->parameters; name && *name; name++)
        json_append(json_ensure_array(entry, "parameters"),
                    parameter(target->definitions, *name, "query"));
    if (row->request != PAYLOAD_NONE)
        add_request(entry, target, row->request);
    add_responses(entry, target, row);
    json_set(path_item(paths, target->definitions, path), row->method, entry);
}

static void add_subresource(json *paths, const char *item_path, subject target,
                            const api_subresource *part) {
    if (text_ends_with(part->kind, "Options"))
        return; /* a connection to a node, such as exec */
    arena *arena = paths->arena;
    const api_resource *resource = target.resource;
    const char *group = part->version ? part->group : resource->group;
    const char *version = part->version ? part->version : resource->version;
    if (part->version || !text_equal(part->kind, resource->kind)) {
        const char *api_version = *group ? arena_printf(arena, "%s/%s", group, version) : version;
        target.object =
            definitions_builtin(target.definitions, builtin_schema(api_version, part->kind));
    }
    target.kind = openapi_kind(arena, group, version, part->kind);
    target.id_suffix = camel_case(arena, part->name);

    const char *path = arena_printf(arena, "%s/%s", item_path, part->name);
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (text_is_one_of(operations[i].verb, part->verbs))
            add_operation(paths, path, &target, &operations[i]);
    }
}

static void add_resource(json *paths, definitions *types, const api_resource *resource) {
    arena *arena = paths->arena;
    const subject target = {
        .definitions = types,
        .resource = resource,
        .kind = openapi_kind(arena, resource->group, resource->version, resource->kind),
        .object = definitions_object(types, resource),
        .is_in_namespace = resource->is_namespaced,
        .id_suffix = "",
    };
    const char *root =
        arena_printf(arena, "/%s/%s", *resource->group ? "apis" : "api", resource->api_version);
    const char *collection =
        arena_printf(arena, "%s%s/%s", root,
                     resource->is_namespaced ? "/namespaces/{namespace}" : "", resource->plural);
    const char *item = arena_printf(arena, "%s/{name}", collection);

    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        const operation *row = &operations[i];
        if (!text_is_one_of(row->verb, resource->verbs))
            continue;
        add_operation(paths, row->is_on_collection ? collection : item, &target, row);
        if (row->response == PAYLOAD_LIST && resource->is_namespaced) {
            subject everywhere = target;
            everywhere.is_in_namespace = false;
            everywhere.id_suffix = "ForAllNamespaces";
            add_operation(paths, arena_printf(arena, "%s/%s", root, resource->plural), &everywhere,
                          row);
        }
    }
    for (size_t i = 0; i < resource->subresource_count; i++)
        add_subresource(paths, item, target, &resource->subresources[i]);
}

json *openapi_document(arena *arena, openapi_version version, const api_resource *const *resources,
                       size_t count) {
    definitions types = {arena, version, json_new_object(arena)};
    json *paths = json_new_object(arena);
    for (size_t i = 0; i < count; i++)
        add_resource(paths, &types, resources[i]);

    json *info = json_build(arena, "{title: 'Kubernetes', version: %s}", builtin_release);
    if (version == OPENAPI_V2)
        return json_build(arena, "{swagger: '2.0', info: %j, paths: %j, definitions: %j}", info,
                          paths, types.by_name);
    return json_build(arena, "{openapi: '3.0.0', info: %j, paths: %j, components: {schemas: %j}}",
                      info, paths, types.by_name);
}
