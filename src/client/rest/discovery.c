/* The server's discovery documents, aggregated or not, are flattened into a catalog: an array of
 * {group, version, name, singularName, kind, namespaced, shortNames, verbs}, in the server's order
 * of preference. Only the answers are kept, so a resource that is added later is found. */
#include "rest/discovery.h"

#include "errors.h"
#include "object/object.h"
#include "rest/request.h"
#include "schema/builtin.h"
#include "schema/protobuf.h"

#include <listwatch/dynamic.h>
#include <strings.h>

#define AGGREGATED_MEDIA_TYPES                                                                     \
    JSON_MEDIA_TYPE ";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," JSON_MEDIA_TYPE

typedef struct search {
    lw_context *ctx;
    lw_client *client;
    arena arena;
    const char *name;
    const char *api_version; /* if it was spelled with slashes */
    const char *qualifier;   /* what follows the first dot: "apps" or "v1.apps"; or NULL */
    json *catalog;
    json *unavailable; /* the groups that could not be asked */
} search;

static lw_error *parse_spelling(search *self, const char *spelling) {
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-./";
    const char *first = strchr(spelling, '/');
    const char *last = strrchr(spelling, '/');
    bool has_too_many = first != last && strchr(first + 1, '/') != last;
    if (!*spelling || spelling[strspn(spelling, letters)] || has_too_many ||
        strchr("./", *spelling) || strstr(spelling, "/.") || strstr(spelling, "//") ||
        text_ends_with(spelling, "/"))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "\"%s\" does not name a resource, as pods and apps/v1/deployments do",
                            spelling);

    const char *dot = strchr(spelling, '.');
    if (last) {
        self->api_version = arena_copy(&self->arena, spelling, (size_t)(last - spelling));
        self->name = last + 1;
    } else {
        self->name = arena_copy(&self->arena, spelling, strcspn(spelling, "."));
        self->qualifier = dot ? dot + 1 : NULL;
    }
    self->catalog = json_new_array(&self->arena);
    self->unavailable = json_new_array(&self->arena);
    return self->arena.failed ? error_out_of_memory() : NULL;
}

/* Reading the server's documents. */

static lw_error *fetch(json **out, search *self, const char *path, const char *accept) {
    if (!path)
        return error_out_of_memory();
    return request_call(out, &self->arena, self->ctx, self->client,
                        (request){.method = "GET", .path = path, .accept = accept});
}

static const char *group_of(search *self, const char *api_version) {
    const char *slash = strchr(api_version, '/');
    return arena_copy(&self->arena, api_version, slash ? (size_t)(slash - api_version) : 0);
}

static lw_error *add_version(search *self, const char *api_version) {
    const char *slash = strchr(api_version, '/');
    const char *group = group_of(self, api_version);
    const char *version = slash ? slash + 1 : api_version;
    buffer path = {0};
    buffer_append_text(&path, slash ? "/apis/" : "/api");
    url_encode(&path, group ? group : "");
    buffer_append_char(&path, '/');
    url_encode(&path, version);

    json *list = NULL;
    const char *text = buffer_text(&path);
    lw_error *err = fetch(&list, self, path.failed || !group ? NULL : text, JSON_MEDIA_TYPE);
    buffer_free(&path);
    JSON_EACH_ITEM(resource, json_get(list, "resources")) {
        json_set_text(resource, "group", group);
        json_set_text(resource, "version", version);
        if (!strchr(json_text_at(resource, "name"), '/'))
            json_append(self->catalog, resource);
    }
    if (lw_error_code(err) != HTTP_NOT_FOUND)
        return err;
    lw_error_free(err);
    return NULL;
}

static void note_unavailable(search *self, const char *group) {
    if (group && !json_contains_text(self->unavailable, group))
        json_append(self->unavailable, json_new_text(&self->arena, group));
}

/* One broken extension server must not hide every other resource. */
static lw_error *add_version_if_available(search *self, const char *api_version) {
    lw_error *err = add_version(self, api_version);
    if (lw_error_code(err) == 0)
        return err;
    note_unavailable(self, group_of(self, api_version));
    lw_error_free(err);
    return NULL;
}

static void add_aggregated_group(search *self, const json *group) {
    const char *name = json_text_at(group, "metadata.name");
    JSON_EACH_ITEM(version, json_get(group, "versions")) {
        if (text_equal(json_text_at(version, "freshness"), "Stale"))
            note_unavailable(self, name);
        JSON_EACH_ITEM(resource, json_get(version, "resources")) {
            json_append(self->catalog,
                        json_build(&self->arena,
                                   "{group: %s, version: %j, name: %j, singularName: %j, kind: %j, "
                                   "namespaced: %b, shortNames: %j, verbs: %j}",
                                   name, json_get(version, "version"),
                                   json_get(resource, "resource"),
                                   json_get(resource, "singularResource"),
                                   json_at(resource, "responseKind.kind"),
                                   text_equal(json_text_at(resource, "scope"), "Namespaced"),
                                   json_get(resource, "shortNames"), json_get(resource, "verbs")));
        }
    }
}

static lw_error *add_legacy_group(search *self, const json *group) {
    const char *preferred = json_text_at(group, "preferredVersion.groupVersion");
    lw_error *err = *preferred ? add_version_if_available(self, preferred) : NULL;
    JSON_EACH_ITEM(version, json_get(group, "versions")) {
        if (!err && !text_equal(json_text_at(version, "groupVersion"), preferred))
            err = add_version_if_available(self, json_text_at(version, "groupVersion"));
    }
    return err;
}

static lw_error *add_root(search *self, const char *path) {
    json *root = NULL;
    lw_error *err = fetch(&root, self, path, AGGREGATED_MEDIA_TYPES);
    JSON_EACH_ITEM(group, json_get(root, "items"))
        add_aggregated_group(self, group);
    JSON_EACH_ITEM(version, json_get(root, "versions"))
        err = err ? err : add_version_if_available(self, json_text(version));
    JSON_EACH_ITEM(group, json_get(root, "groups"))
        err = err ? err : add_legacy_group(self, group);
    return err;
}

static lw_error *ask_server(search *self) {
    if (self->api_version)
        return add_version(self, self->api_version);
    lw_error *err = add_root(self, "/api");
    return err ? err : add_root(self, "/apis");
}

/* Matching. */

static bool is_called(const char *name, const char *plural, const char *singular,
                      const char *kind) {
    return name && (strcasecmp(name, plural) == 0 || strcasecmp(name, singular) == 0 ||
                    strcasecmp(name, kind) == 0);
}

typedef enum match {
    MATCH_NONE,
    MATCH_LOOSE, /* a short name, or the start of a group's name */
    MATCH_EXACT,
} match;

static match match_name(const json *entry, const char *name) {
    if (is_called(name, json_text_at(entry, "name"), json_text_at(entry, "singularName"),
                  json_text_at(entry, "kind")))
        return MATCH_EXACT;
    return json_contains_text(json_get(entry, "shortNames"), name) ? MATCH_LOOSE : MATCH_NONE;
}

static match match_qualifier(const json *entry, const char *qualifier) {
    const char *group = json_text_at(entry, "group");
    const char *version = json_text_at(entry, "version");
    if (text_is_empty(qualifier) || strcasecmp(qualifier, group) == 0)
        return MATCH_EXACT;
    if (text_starts_with(qualifier, version) && qualifier[strlen(version)] == '.' &&
        strcasecmp(qualifier + strlen(version) + 1, group) == 0)
        return MATCH_EXACT;
    return text_starts_with(group, qualifier) ? MATCH_LOOSE : MATCH_NONE;
}

static lw_error *find_on_server(const json **out, search *self, const char *spelling) {
    lw_error *err = ask_server(self);
    if (err)
        return lw_error_wrap(err, "cannot look up %s", spelling);
    if (self->arena.failed)
        return error_out_of_memory();

    unsigned best = 0;
    JSON_EACH_ITEM(entry, self->catalog) {
        unsigned score = match_name(entry, self->name) * match_qualifier(entry, self->qualifier);
        if (score > best && *json_text_at(entry, "kind")) {
            best = score;
            *out = entry;
        }
    }
    if (best > 0)
        return NULL;
    if (json_count(self->unavailable) > 0)
        return lw_error_new(LW_ERROR_NO_SUCH_RESOURCE,
                            "the server has no resource \"%s\", but cannot tell about %s now",
                            spelling, json_text(json_item(self->unavailable, 0)));
    return lw_error_new(LW_ERROR_NO_SUCH_RESOURCE, "the server has no resource \"%s\"", spelling);
}

/* Only where no server could answer otherwise: the version is given, or the group is the core one,
 * which has one version and comes first. */
static const json *find_built_in(search *self) {
    const char *api_version = self->api_version ? self->api_version : "v1";
    for (size_t i = 0; i < builtin_resource_count && !self->qualifier; i++) {
        const api_resource *known = &builtin_resources[i];
        if (text_equal(known->api_version, api_version) &&
            is_called(self->name, known->plural, known->singular, known->kind))
            return json_build(
                &self->arena, "{group: %s, version: %s, name: %s, kind: %s, namespaced: %b}",
                known->group, known->version, known->plural, known->kind, known->is_namespaced);
    }
    return NULL;
}

/* Remembering. The client's mutex is held. */

static bool describes(const resource_info *info, const json *entry) {
    return text_equal(info->kind, json_text_at(entry, "kind")) &&
           info->is_namespaced == json_true_at(entry, "namespaced");
}

static resource_info *intern(lw_client *client, const json *entry) {
    arena *arena = &client->resource_arena;
    resource_info *info = ARENA_NEW(arena, resource_info);
    const char *group = arena_string(arena, json_text_at(entry, "group"));
    const char *version = arena_string(arena, json_text_at(entry, "version"));
    if (!info || !group || !version)
        return NULL;
    *info = (resource_info){
        .group = group,
        .version = version,
        .api_version = *group ? arena_printf(arena, "%s/%s", group, version) : version,
        .plural = arena_string(arena, json_text_at(entry, "name")),
        .kind = arena_string(arena, json_text_at(entry, "kind")),
        .is_namespaced = json_true_at(entry, "namespaced"),
    };
    if (!arena->failed)
        info->name = arena_printf(arena, "%s/%s", info->api_version, info->plural);
    if (arena->failed)
        return NULL;
    info->has_protobuf = protobuf_supports(info->api_version, info->kind);

    resource_info *earlier = hash_map_get(&client->resources, info->name);
    if (earlier && describes(earlier, entry))
        return earlier;
    return hash_map_put(&client->resources, info->name, info) ? info : NULL;
}

static lw_error *remember(const resource_info **out, lw_client *client, const char *spelling,
                          const json *entry) {
    pthread_mutex_lock(&client->mutex);
    client->resource_arena.failed = false; /* an earlier failure spoiled only its own entry */
    resource_info *info = intern(client, entry);
    const char *key = arena_string(&client->resource_arena, spelling);
    bool is_kept = info && key && hash_map_put(&client->resources, key, info);
    pthread_mutex_unlock(&client->mutex);
    *out = is_kept ? info : NULL;
    return is_kept ? NULL : error_out_of_memory();
}

lw_error *discovery_resolve(const resource_info **out, lw_context *ctx, lw_client *client,
                            const char *spelling) {
    spelling = spelling ? spelling : "";
    pthread_mutex_lock(&client->mutex);
    *out = hash_map_get(&client->resources, spelling);
    pthread_mutex_unlock(&client->mutex);
    if (*out)
        return NULL;

    search self = {.ctx = ctx, .client = client};
    lw_error *err = parse_spelling(&self, spelling);
    const json *entry = err ? NULL : find_built_in(&self);
    if (!err && self.arena.failed)
        err = error_out_of_memory();
    if (!err && !entry)
        err = find_on_server(&entry, &self, spelling);
    if (!err)
        err = remember(out, client, spelling, entry);
    arena_free(&self.arena);
    return err;
}

lw_error *lw_discover(lw_object **out, lw_context *ctx, lw_client *client, const char *resource) {
    if (out)
        *out = NULL;
    resource = resource ? resource : "";
    search self = {.ctx = ctx, .client = client};
    const json *entry = NULL;
    lw_error *err = parse_spelling(&self, resource);
    if (!err)
        err = find_on_server(&entry, &self, resource);
    if (!err && out)
        err = object_from_tree(out, entry);
    arena_free(&self.arena);
    return err;
}

/* Discovering everything. */

static const char *qualified_name(arena *arena, const char *group, const char *plural) {
    return arena_printf(arena, "%s.%s", plural, group);
}

/* The first version of each resource, which `by_name` then leads to. */
static json *keep_preferred(hash_map *by_name, search *self) {
    json *preferred = json_new_array(&self->arena);
    JSON_EACH_ITEM(entry, self->catalog) {
        const char *name =
            qualified_name(&self->arena, json_text_at(entry, "group"), json_text_at(entry, "name"));
        if (!name || !*json_text_at(entry, "kind") || hash_map_get(by_name, name))
            continue;
        self->arena.failed |= !hash_map_put(by_name, name, entry);
        json_append(preferred, entry);
    }
    return preferred;
}

/* What is forgotten stays valid for those who have it, and is looked up again when next needed. */
static void forget_outdated(search *self, const hash_map *by_name) {
    lw_client *client = self->client;
    json *outdated = json_new_array(&self->arena);
    pthread_mutex_lock(&client->mutex);
    HASH_MAP_EACH(known, &client->resources) {
        const resource_info *info = known->value;
        const char *name = qualified_name(&self->arena, info->group, info->plural);
        const json *entry = name ? hash_map_get(by_name, name) : NULL;
        if (entry && !describes(info, entry))
            json_append(outdated, json_new_text(&self->arena, known->key));
    }
    JSON_EACH_ITEM(spelling, outdated)
        hash_map_remove(&client->resources, json_text(spelling));
    pthread_mutex_unlock(&client->mutex);
}

lw_error *lw_discover_all(lw_object **out, lw_context *ctx, lw_client *client) {
    *out = NULL;
    search self = {.ctx = ctx, .client = client};
    self.catalog = json_new_array(&self.arena);
    self.unavailable = json_new_array(&self.arena);
    hash_map by_name = {0};
    lw_error *err = lw_error_wrap(ask_server(&self), "discovery");
    if (!err) {
        const json *all = json_build(&self.arena, "{resources: %j, unavailable: %j}",
                                     keep_preferred(&by_name, &self), self.unavailable);
        forget_outdated(&self, &by_name);
        err = self.arena.failed ? error_out_of_memory() : object_from_tree(out, all);
    }
    hash_map_free(&by_name);
    arena_free(&self.arena);
    return err;
}
