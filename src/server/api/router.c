/* Every request begins here: who asks, may they, and which handler. Then it is counted and logged.
 */
#include "api/faults.h"
#include "api/interest.h"
#include "api/listwatch/routes.h"
#include "api/reply.h"
#include "auth/authenticate.h"
#include "auth/impersonate.h"
#include "clock.h"
#include "log.h"
#include "names.h"
#include "registry/custom/serving.h"
#include "units.h"

#define OPENAPI_ROUTES "/openapi/"

enum {
    SLOW_REQUEST_US = 5 * 1000 * 1000
};

typedef lw_error *handler(request *self);

typedef struct route {
    const char *name; /* a verb, or the start of a path */
    handler *serve;
} route;

static lw_error *serve_openapi(request *self) {
    if (!text_starts_with(self->path, OPENAPI_ROUTES))
        return reply_no_such_page(self);
    resource_list all = catalog_list(self->api->registry->catalog);
    const api_resource **items = arena_zeroed(self->arena, all.count, sizeof(api_resource *));
    for (size_t i = 0; i < all.count; i++) {
        resource_load(all.items[i]);
        items[i] = all.items[i]->api;
    }

    self->status = HTTP_OK;
    lw_error *err = openapi_routes_serve(self->exchange, self->api->openapi,
                                         self->path + strlen(OPENAPI_ROUTES),
                                         (served_resources){items, all.count, all.generation});
    resource_list_free(&all);
    return err;
}

static const route verb_routes[] = {
    {"get", serve_get},       {"list", serve_list},
    {"watch", serve_watch},   {"create", serve_create},
    {"update", serve_update}, {"patch", serve_patch},
    {"delete", serve_delete}, {"deletecollection", serve_delete_collection},
};

static const route path_routes[] = {
    {"/", serve_discovery},
    {"/api", serve_discovery},
    {"/apis", serve_discovery},
    {"/healthz", serve_health},
    {"/livez", serve_health},
    {"/readyz", serve_health},
    {"/version", serve_version},
    {"/metrics", serve_metrics},
    {"/openapi", serve_openapi},
    {PATH_STORE, serve_store},
    {PATH_FAULTS, serve_faults},
    {PATH_WATCHERS, serve_watchers},
    {PATH_TRACE, serve_trace},
    {PATH_HISTORY, serve_history},
    {PATH_OPENID_KEYS, serve_openid_keys},
    {PATH_OPENID_CONFIGURATION, serve_openid_configuration},
};

static const route *find_path_route(const char *path) {
    for (size_t i = 0; i < COUNT_OF(path_routes); i++) {
        const char *name = path_routes[i].name;
        if (text_starts_with(path, name) &&
            (path[strlen(name)] == '\0' || path[strlen(name)] == '/'))
            return &path_routes[i];
    }
    return NULL;
}

static const route *find_verb_route(const char *verb) {
    for (size_t i = 0; i < COUNT_OF(verb_routes); i++) {
        if (text_equal(verb_routes[i].name, verb))
            return &verb_routes[i];
    }
    return NULL;
}

static lw_error *route_path(request *self) {
    const route *found = find_path_route(self->path);
    return found ? found->serve(self) : reply_no_such_page(self);
}

/* Whether the path has the parts that the resource's scope calls for. */
static bool fits_scope(const request *self) {
    const api_resource *api = self->resource->api;
    bool has_namespace = *self->access.namespace;
    if (self->has_name_in_path && !*self->access.name)
        return false;
    if (api->is_namespaced)
        return has_namespace || !self->has_name_in_path;
    /* A namespace lies in itself alone: a role in one must not reach the others. */
    return !has_namespace ||
           (text_equal(api->key_prefix, "/registry/namespaces/") &&
            text_equal(self->access.name, self->access.namespace) && self->has_name_in_path);
}

static bool is_reading(const request *self) {
    return text_is_one_of(self->access.verb, TEXT_LIST("get", "list", "watch"));
}

static bool writes_across_namespaces(const request *self) {
    return !is_reading(self) && self->resource->api->is_namespaced && !*self->access.namespace;
}

static bool allows_verb(const request *self, const char *const *verbs) {
    const access_request *access = &self->access;
    if (!text_is_one_of(access->verb, verbs) ||
        (is_reading(self) && !text_equal(self->method, "GET")))
        return false;
    if (writes_across_namespaces(self))
        return false;
    if (text_equal(access->verb, "create"))
        return !self->has_name_in_path || *access->subresource;
    return self->has_name_in_path || !text_is_one_of(access->verb, TEXT_LIST("update", "patch"));
}

/* Collectors of garbage and of namespaces use whichever version is preferred, and must get on. */
static lw_error *switch_to_stand_in(request *self) {
    resource *asked = self->resource;
    bool reads_metadata = self->representation.view == VIEW_METADATA &&
                          text_equal(self->method, "GET") && !*self->access.subresource;
    if (!reads_metadata && !text_equal(self->method, "DELETE"))
        return error_with_code(HTTP_NOT_IMPLEMENTED, "NotImplemented",
                               "%s of %s needs a conversion webhook, which listwatch does not "
                               "call: use the storage version, %s",
                               asked->api->kind, asked->api->api_version,
                               asked->stand_in->api->api_version);
    self->resource = resource_ref(asked->stand_in);
    resource_unref(asked);
    return NULL;
}

/* Another replica may have acknowledged its CRD a moment ago. */
static lw_error *find_resource(request *self) {
    const access_request *access = &self->access;
    registry *registry = self->api->registry;
    self->resource =
        catalog_find(registry->catalog, access->group, access->version, access->resource);
    if (self->resource || !registry_is_shared(registry))
        return NULL;
    lw_error *err = registry_catch_up(registry);
    if (err)
        return err;
    lw_error_free(serving_sync(registry)); /* its keeper reports that */
    self->resource =
        catalog_find(registry->catalog, access->group, access->version, access->resource);
    return NULL;
}

static lw_error *route_resource(request *self) {
    const access_request *access = &self->access;
    lw_error *err = find_resource(self);
    if (!self->resource)
        return err ? err : reply_no_such_resource(self);

    bool is_custom = resource_is_custom(self->resource);
    if (is_custom && (!fits_scope(self) || writes_across_namespaces(self)))
        return reply_no_such_page(self);
    if (self->resource->warning)
        reply_add_warnings(self, json_build(self->arena, "[%s]", self->resource->warning));

    const api_subresource *part = resource_find_subresource(self->resource, access->subresource);
    if (is_custom && *access->subresource && !part)
        return status_not_found(subject_of(self->resource->api, access->name));
    if (!fits_scope(self) || (*access->subresource && !part))
        return status_no_such_path();
    if (text_is_one_of(access->subresource,
                       TEXT_LIST("attach", "exec", "log", "portforward", "proxy")))
        return status_bad_request("%s/%s is not supported: listwatch runs no containers",
                                  access->resource, access->subresource);
    if (self->has_extra_path)
        return status_no_such_path();

    const route *found = find_verb_route(access->verb);
    if (!found || !allows_verb(self, part ? part->verbs : self->resource->api->verbs))
        return is_custom ? error_with_details(
                               status_method_not_allowed(),
                               subject_to_details(self->arena, subject_of(self->resource->api, "")))
                         : status_method_not_allowed();
    if (name_check_path_segment(access->name))
        return status_bad_request("the name \"%s\" %s", access->name,
                                  name_check_path_segment(access->name));

    const char *timeout = request_parameter(self, "timeout");
    if (!text_is_empty(timeout) && !duration_parse(timeout, &self->timeout_ms))
        return status_bad_request("timeout must be a duration such as 30s, not \"%s\"", timeout);

    err = negotiate(self);
    if (!err && self->resource->stand_in)
        err = switch_to_stand_in(self);
    if (!err && !is_reading(self))
        err = fault_before_commit(self);
    return err ? err : found->serve(self);
}

/* Likewise a role. Strangers cannot make the server ask etcd. */
static lw_error *authorize_by_latest_roles(request *self) {
    registry *registry = self->api->registry;
    lw_error *err = authorize(registry->policy, &self->access);
    if (!err || !registry_is_shared(registry) || text_equal(self->sender, USER_ANONYMOUS))
        return err;
    lw_error_free(err);
    err = registry_catch_up(registry);
    return err ? err : authorize(registry->policy, &self->access);
}

static lw_error *route_if_allowed(request *self) {
    if (impersonation_lacks_user(self->exchange))
        return reply_text(self, HTTP_INTERNAL_ERROR,
                          "groups, a uid or extras were requested without impersonating a user\n");
    policy *policy = self->api->registry->policy;
    lw_error *err = impersonate(&self->user, self->exchange, policy);
    if (!err && !insight_owns(self))
        err = authorize_by_latest_roles(self);
    if (err)
        return err;
    return self->access.path ? route_path(self) : route_resource(self);
}

static void account(const request *self, const lw_error *err, int64_t elapsed_us) {
    const access_request *access = &self->access;

    /* Labels come from our own tables, so that no client can make them grow. */
    const route *path = access->path ? find_path_route(self->path) : NULL;
    const route *verb = access->path ? NULL : find_verb_route(access->verb);
    const resource *target = access->path ? NULL : self->resource;
    const api_subresource *part =
        target ? resource_find_subresource(target, access->subresource) : NULL;
    const request_labels labels = {
        .verb = verb ? verb->name : "",
        .group = target ? target->api->group : "",
        .resource = target ? target->api->plural
                    : path ? path->name
                           : "",
        .subresource = part ? part->name : "",
        .status = self->status,
    };
    metrics_count_request(self->api->metrics, self->arena, &labels, elapsed_us);

    bool is_our_fault = err && (!err->code || err->code == HTTP_UNAVAILABLE) &&
                        !lw_error_is(err, LW_ERROR_CONNECTION);
    /* Controllers meet a terminating namespace in the normal course of things. */
    bool is_denied = self->status == HTTP_UNAUTHORIZED ||
                     (self->status == HTTP_FORBIDDEN &&
                      !lw_error_has_cause(err, LW_CAUSE_NAMESPACE_TERMINATING));
    log_level level = is_our_fault                   ? LOG_LEVEL_ERROR
                      : elapsed_us > SLOW_REQUEST_US ? LOG_LEVEL_WARN
                      : is_denied                    ? LOG_LEVEL_INFO
                                                     : LOG_LEVEL_DEBUG;
    const char *user_name =
        text_equal(self->sender, self->user.name)
            ? self->sender
            : arena_printf(self->arena, "%s as %s", self->sender, self->user.name);
    LOG_ENTRY(level, "request", LOG_TEXT("verb", access->verb), LOG_TEXT("path", self->path),
              LOG_NUMBER("status", self->status), LOG_NUMBER("us", elapsed_us),
              LOG_TEXT("user", user_name), LOG_TEXT("agent", request_header(self, "user-agent")),
              LOG_TEXT("from", exchange_request(self->exchange)->peer_address),
              /* Other errors may quote the object, which may be a secret. */
              level >= LOG_LEVEL_INFO && err ? LOG_CAUSE(err) : (log_field){0}, {0});
}

void api_handle(exchange *exchange, void *context) {
    request self = {.api = context, .exchange = exchange, .arena = exchange_arena(exchange)};
    self.began_us = clock_monotonic_us();

    lw_error *err = request_parse(&self);
    if (!err)
        err = authenticate(&self.user, exchange, self.api->registry);
    self.sender = self.user.name;
    if (!err)
        err = route_if_allowed(&self);
    if (err)
        reply_error(&self, err);

    account(&self, err, clock_monotonic_us() - self.began_us);
    request_note_habit(&self);
    lw_error_free(err);
    resource_unref(self.resource);
}
