#include "api/insight_routes.h"

#include "api/list_options.h"
#include "api/reply.h"
#include "clock.h"
#include "insight/habits.h"
#include "insight/roster.h"
#include "names.h"

bool insight_owns(const request *self) {
    return self->access.path &&
           text_is_one_of(self->path, TEXT_LIST(PATH_WATCHERS, PATH_TRACE, PATH_HISTORY));
}

const char *insight_parameter(const request *self, const char *name) {
    const char *value = request_parameter(self, name);
    return value ? value : "";
}

/* The right to get every URL, which monitoring often has, is not enough: a trace holds Secrets. */
lw_error *insight_require_administrator(const request *self) {
    const access_request anything = {&self->user, "*", NULL, "*", "", "*", "", "", ""};
    if (access_is_allowed(self->api->registry->policy, &anything))
        return NULL;
    return status_forbidden((subject){0},
                            "%s is for administrators, who may do anything to any resource, and "
                            "\"%s\" is not one",
                            self->path, self->user.name);
}

lw_error *insight_check_request(request *self, const char *path, const char *const *parameters) {
    if (!text_equal(self->path, path))
        return status_no_such_path();
    if (!text_equal(self->method, "GET")) {
        exchange_add_header(self->exchange, "allow", "GET");
        return status_method_not_allowed();
    }
    JSON_EACH_MEMBER(given, self->query) {
        /* kubectl get --raw may add a timeout. */
        if (!text_is_one_of(given->key, parameters) && !text_equal(given->key, "timeout"))
            return status_bad_request("%s takes no parameter \"%s\"", path, given->key);
    }
    EACH_TEXT(key, TEXT_LIST("namespace", "name")) {
        const char *value = insight_parameter(self, *key);
        if (name_check_path_segment(value))
            return status_bad_request("the %s \"%s\" %s", *key, value,
                                      name_check_path_segment(value));
    }
    return NULL;
}

lw_error *insight_find_resource(request *self) {
    const char *group = insight_parameter(self, "group");
    const char *version = insight_parameter(self, "version");
    const char *plural = insight_parameter(self, "resource");
    if (!*version || !*plural)
        return status_bad_request("the parameters version and resource are required");

    self->resource = catalog_find(self->api->registry->catalog, group, version, plural);
    if (!self->resource)
        return error_with_code(HTTP_NOT_FOUND, LW_ERROR_NOT_FOUND,
                               "the server has no resource \"%s\" in %s", plural,
                               object_key(self->arena, group, version));
    if (!self->resource->collection)
        return status_bad_request("%s are not stored, so they have no events", plural);
    if (self->resource->stand_in)
        return error_with_code(HTTP_NOT_IMPLEMENTED, "NotImplemented",
                               "%s needs a conversion webhook, which listwatch does not call: use "
                               "the storage version, %s",
                               self->resource->api->api_version,
                               self->resource->stand_in->api->api_version);
    if (!self->resource->api->is_namespaced && *insight_parameter(self, "namespace"))
        return status_bad_request("%s have no namespace", plural);
    return NULL;
}

client_interest request_interest(const request *self) {
    return (client_interest){
        .user = self->user.name,
        .agent = request_header(self, "user-agent"),
        .address = exchange_request(self->exchange)->peer_address,
        .resource = self->resource->api,
        .namespace = self->resource->api->is_namespaced ? self->access.namespace : "",
        .name = self->has_name_in_path ? self->access.name : "",
        .label_selector = insight_parameter(self, "labelSelector"),
        .field_selector = insight_parameter(self, "fieldSelector"),
    };
}

/* Those who wait for an object to appear get a 404. Leader election polls its Lease by design. */
static bool is_counted(const request *self) {
    return self->resource && !self->access.path && text_equal(self->method, "GET") &&
           (self->status == HTTP_OK || self->status == HTTP_NOT_FOUND) &&
           !(self->has_name_in_path &&
             text_equal(self->resource->api->key_prefix, "/registry/leases/"));
}

void insight_note_request(const request *self) {
    if (!is_counted(self))
        return;
    const client_interest interest = request_interest(self);
    habits *habits = self->api->habits;
    int64_t now_ms = self->began_us / MICROSECONDS_PER_MILLISECOND;
    bool is_watch = text_equal(self->access.verb, "watch");

    if (text_equal(self->access.verb, "get"))
        habits_note(habits, &interest, READING_GET, now_ms);
    else if (is_watch ? request_wants_initial_events(self) : !*insight_parameter(self, "continue"))
        habits_note(habits, &interest, READING_LIST, now_ms);
    if (is_watch)
        habits_note(habits, &interest, READING_WATCH, now_ms);
}

lw_error *serve_watchers(request *self) {
    lw_error *err = insight_require_administrator(self);
    if (!err)
        err = insight_check_request(self, PATH_WATCHERS, TEXT_LIST(NULL));
    if (err)
        return err;

    buffer body = {0};
    buffer_append_text(&body, "{\"repeaters\":");
    json_write(&body, habits_to_json(self->arena, self->api->habits, clock_monotonic_ms()));
    buffer_append_text(&body, ",\"watchers\":");
    roster_write(&body, self->api->roster);
    buffer_append_text(&body, ",\"revision\":");
    buffer_append_integer(&body, cache_revision(self->api->registry->options.cache));
    buffer_append_text(&body, "}\n");
    return reply_bytes(self, HTTP_OK, MEDIA_JSON, &body);
}
