/* Which groups, versions and resources there are, in the old form (a document for each) and the
 * aggregated one. All is made from the catalog when it is asked for. */
#include "api/reply.h"
#include "api_version.h"
#include "base64.h"

#include <openssl/sha.h>

#define AGGREGATED_GROUP "apidiscovery.k8s.io"
#define AGGREGATED_KIND "APIGroupDiscoveryList"

enum {
    STORAGE_HASH_BYTES = 8
};

/* NULL if it is empty. */
static json *list_to_json(arena *arena, const char *const *texts) {
    json *array = *texts ? json_new_array(arena) : NULL;
    for (; *texts; texts++)
        json_append(array, json_new_text(arena, *texts));
    return array;
}

static json *find_named(const json *array, const char *path, const char *name) {
    JSON_EACH_ITEM(item, array) {
        if (text_equal(json_text_at(item, path), name))
            return item;
    }
    return NULL;
}

/* An array of {name, versions: [{version, resources: [index in `all`]}]}, preferred versions first.
 */
static json *index_groups(arena *arena, const resource_list *all) {
    json *groups = json_new_array(arena);
    for (size_t i = 0; i < all->count; i++) {
        const api_resource *api = all->items[i]->api;
        json *group = find_named(groups, "name", api->group);
        if (!group)
            group = json_append(groups, json_build(arena, "{name: %s, versions: []}", api->group));

        json *versions = json_get(group, "versions");
        json *version = find_named(versions, "version", api->version);
        if (!version) {
            size_t place = 0;
            while (
                place < versions->length &&
                api_version_precedes(json_text_at(versions->items[place], "version"), api->version))
                place++;
            version = json_insert(versions, place,
                                  json_build(arena, "{version: %s, resources: []}", api->version));
        }
        json_append(json_get(version, "resources"), json_new_integer(arena, (int64_t)i));
    }
    return groups;
}

static const char *storage_version_hash(arena *arena, const resource *served) {
    if (!served->collection)
        return NULL;
    const api_resource *stored = served->stored_as ? served->stored_as : served->api;
    const char *name =
        arena_printf(arena, "%s/%s/%s", stored->group, stored->version, stored->kind);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)name, strlen(name), digest);

    buffer text = {0};
    base64_encode(&text, (bytes){(const char *)digest, STORAGE_HASH_BYTES}, BASE64_PADDED);
    const char *hash = arena_string(arena, buffer_text(&text));
    buffer_free(&text);
    return hash;
}

static void describe_resource(json *list, const resource *served) {
    arena *arena = list->arena;
    const api_resource *api = served->api;
    json_append(list,
                json_build(arena,
                           "{name: %s, singularName: %s, namespaced: %b, kind: %s, verbs: %j, "
                           "shortNames: %j, categories: %j, storageVersionHash: %s}",
                           api->plural, api->singular, api->is_namespaced, api->kind,
                           list_to_json(arena, api->verbs), list_to_json(arena, api->short_names),
                           list_to_json(arena, api->categories),
                           storage_version_hash(arena, served)));

    for (size_t i = 0; i < api->subresource_count; i++) {
        const api_subresource *part = &api->subresources[i];
        json_append(list, json_build(arena,
                                     "{name: %s, singularName: '', namespaced: %b, group: %s, "
                                     "version: %s, kind: %s, verbs: %j}",
                                     object_key(arena, api->plural, part->name), api->is_namespaced,
                                     text_or_null(part->group), part->version, part->kind,
                                     list_to_json(arena, part->verbs)));
    }
}

static json *describe_version(const json *group, const json *version, const resource_list *all) {
    const char *name = json_text_at(group, "name");
    json *resources = json_new_array(group->arena);
    JSON_EACH_ITEM(index, json_get(version, "resources"))
        describe_resource(resources, all->items[index->integer]);
    return json_build(group->arena,
                      "{kind: 'APIResourceList', apiVersion: %s, groupVersion: %s, resources: %j}",
                      *name ? "v1" : NULL,
                      object_key(group->arena, name, json_text_at(version, "version")), resources);
}

static json *describe_group(const json *group) {
    const char *name = json_text_at(group, "name");
    json *versions = json_new_array(group->arena);
    JSON_EACH_ITEM(each, json_get(group, "versions")) {
        const char *version = json_text_at(each, "version");
        json_append(versions, json_build(group->arena, "{groupVersion: %s, version: %s}",
                                         object_key(group->arena, name, version), version));
    }
    return json_build(group->arena, "{name: %s, versions: %j, preferredVersion: %j}", name,
                      versions, json_item(versions, 0));
}

/* Only a custom resource spells out its own group and version. */
static json *response_kind(arena *arena, const resource *served, const api_subresource *part) {
    const api_resource *api = served->api;
    bool is_custom = resource_is_custom(served);
    bool is_foreign = part && part->version;
    return json_build(arena, "{group: %s, version: %s, kind: %s}",
                      is_foreign  ? part->group
                      : is_custom ? api->group
                                  : "",
                      is_foreign  ? part->version
                      : is_custom ? api->version
                                  : "",
                      part ? part->kind : api->kind);
}

static json *aggregate_resource(arena *arena, const resource *served) {
    const api_resource *api = served->api;
    json *entry = json_build(arena,
                             "{resource: %s, responseKind: %j, scope: %s, singularResource: %s, "
                             "verbs: %j, shortNames: %j, categories: %j}",
                             api->plural, response_kind(arena, served, NULL),
                             api->is_namespaced ? "Namespaced" : "Cluster", api->singular,
                             list_to_json(arena, api->verbs), list_to_json(arena, api->short_names),
                             list_to_json(arena, api->categories));
    for (size_t i = 0; i < api->subresource_count; i++) {
        const api_subresource *part = &api->subresources[i];
        json_append(json_ensure_array(entry, "subresources"),
                    json_build(arena, "{subresource: %s, responseKind: %j, verbs: %j}", part->name,
                               response_kind(arena, served, part),
                               list_to_json(arena, part->verbs)));
    }
    return entry;
}

static json *aggregate_group(const json *group, const resource_list *all) {
    arena *arena = group->arena;
    json *versions = json_new_array(arena);
    JSON_EACH_ITEM(version, json_get(group, "versions")) {
        json *resources = json_new_array(arena);
        JSON_EACH_ITEM(index, json_get(version, "resources"))
            json_append(resources, aggregate_resource(arena, all->items[index->integer]));
        json_append(versions,
                    json_build(arena, "{version: %j, resources: %j, freshness: 'Current'}",
                               json_get(version, "version"), resources));
    }
    return json_build(arena, "{metadata: {name: %s}, versions: %j}",
                      text_or_null(json_text_at(group, "name")), versions);
}

static bool wants_aggregated(const request *self) {
    JSON_EACH_ITEM(entry, media_types_parse(self->arena, request_header(self, "accept"))) {
        if (!json_has(entry, "as"))
            return false;
        if (text_equal(json_text(json_get(entry, "")), MEDIA_JSON) &&
            text_equal(json_text_at(entry, "g"), AGGREGATED_GROUP) &&
            text_equal(json_text_at(entry, "v"), "v2") &&
            text_equal(json_text_at(entry, "as"), AGGREGATED_KIND))
            return true;
    }
    return false;
}

static lw_error *reply_aggregated(request *self, const json *groups, const resource_list *all,
                                  bool is_core) {
    json *items = json_new_array(self->arena);
    JSON_EACH_ITEM(group, groups) {
        if (is_core == !*json_text_at(group, "name"))
            json_append(items, aggregate_group(group, all));
    }
    buffer body = {0};
    json_write(&body, json_build(self->arena, "{kind: %s, apiVersion: %s, metadata: {}, items: %j}",
                                 AGGREGATED_KIND, AGGREGATED_GROUP "/v2", items));
    exchange_add_header(self->exchange, "vary", "Accept");
    return reply_bytes(self, HTTP_OK, MEDIA_JSON ";g=" AGGREGATED_GROUP ";v=v2;as=" AGGREGATED_KIND,
                       &body);
}

static json *describe_root(const json *groups) {
    json *paths = json_build(groups->arena, "['/api', '/api/v1', '/apis']");
    JSON_EACH_ITEM(group, groups) {
        const char *name = json_text_at(group, "name");
        if (!*name)
            continue;
        json_append(paths, json_new_text(paths->arena, object_key(paths->arena, "/apis", name)));
        JSON_EACH_ITEM(version, json_get(group, "versions"))
            json_append(
                paths, json_new_text(paths->arena, arena_printf(paths->arena, "/apis/%s/%s", name,
                                                                json_text_at(version, "version"))));
    }
    for (const char *const *path = TEXT_LIST("/healthz", "/livez", "/metrics", "/openapi/v2",
                                             "/openapi/v3", "/readyz", "/version");
         *path; path++)
        json_append(paths, json_new_text(paths->arena, *path));
    return json_build(groups->arena, "{paths: %j}", paths);
}

static json *describe_groups(const json *groups) {
    json *described = json_new_array(groups->arena);
    JSON_EACH_ITEM(group, groups) {
        if (*json_text_at(group, "name"))
            json_append(described, describe_group(group));
    }
    return json_build(groups->arena, "{kind: 'APIGroupList', apiVersion: 'v1', groups: %j}",
                      described);
}

/* `rest` is the path after /api or /apis. NULL if it names nothing. */
static json *describe(const request *self, const json *groups, const resource_list *all,
                      bool is_core, char *rest) {
    if (!rest && !is_core)
        return describe_groups(groups);
    if (!rest)
        return json_build(self->arena,
                          "{kind: 'APIVersions', versions: ['v1'], serverAddressByClientCIDRs: "
                          "[{clientCIDR: '0.0.0.0/0', serverAddress: %s}]}",
                          self->api->address);

    const char *name = is_core ? "" : strsep(&rest, "/");
    const json *group = is_core || *name ? find_named(groups, "name", name) : NULL;
    if (!group)
        return NULL;
    if (!rest) {
        json *described = describe_group(group);
        json_set_text(described, "kind", "APIGroup");
        json_set_text(described, "apiVersion", "v1");
        return described;
    }
    const json *version = find_named(json_get(group, "versions"), "version", rest);
    return version ? describe_version(group, version, all) : NULL;
}

static lw_error *reply_discovery(request *self, const resource_list *all) {
    const json *groups = index_groups(self->arena, all);
    char *rest = arena_string(self->arena, self->path + 1);
    if (text_ends_with(rest, "/"))
        rest[strlen(rest) - 1] = '\0';
    const char *root = strsep(&rest, "/");
    bool is_core = text_equal(root, "api");
    if (!*root)
        return rest ? reply_no_such_page(self) : reply_tree(self, HTTP_OK, describe_root(groups));

    const json *document = describe(self, groups, all, is_core, rest);
    if (!document)
        return reply_no_such_resource(self);
    if (!text_equal(self->method, "GET") && (rest || is_core))
        return status_method_not_allowed();
    if (!rest && wants_aggregated(self))
        return reply_aggregated(self, groups, all, is_core);
    lw_error *err = negotiate(self);
    return err ? err : reply_tree(self, HTTP_OK, document);
}

lw_error *serve_discovery(request *self) {
    resource_list all = catalog_list(self->api->registry->catalog);
    lw_error *err = reply_discovery(self, &all);
    resource_list_free(&all);
    return err;
}
