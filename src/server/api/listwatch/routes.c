#include "api/listwatch/routes.h"

#include "names.h"

bool insight_owns(const request *self) {
    return self->access.path &&
           text_is_one_of(self->path, TEXT_LIST(PATH_WATCHERS, PATH_TRACE, PATH_HISTORY));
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
        const char *value = request_text(self, *key);
        if (name_check_path_segment(value))
            return status_bad_request("the %s \"%s\" %s", *key, value,
                                      name_check_path_segment(value));
    }
    return NULL;
}

lw_error *insight_find_resource(request *self) {
    const char *group = request_text(self, "group");
    const char *version = request_text(self, "version");
    const char *plural = request_text(self, "resource");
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
    if (!self->resource->api->is_namespaced && *request_text(self, "namespace"))
        return status_bad_request("%s have no namespace", plural);
    return NULL;
}
