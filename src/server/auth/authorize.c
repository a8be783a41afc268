#include "auth/authorize.h"

#include "registry/status.h"

static bool is_open_to_all(const access_request *request) {
    return text_equal(request->verb, "get") &&
           text_is_one_of(request->path,
                          TEXT_LIST("/version", "/version/", "/healthz", "/livez", "/readyz"));
}

static lw_error *refuse(const access_request *request) {
    if (request->path)
        return status_forbidden((subject){0}, "User \"%s\" cannot %s path \"%s\"",
                                request->user->name, request->verb, request->path);

    bool is_namespaced = *request->namespace;
    return status_forbidden((subject){request->group, request->resource, request->name},
                            "User \"%s\" cannot %s resource \"%s%s%s\" in API group \"%s\" %s%s%s",
                            request->user->name, request->verb, request->resource,
                            *request->subresource ? "/" : "", request->subresource, request->group,
                            is_namespaced ? "in the namespace \"" : "at the cluster scope",
                            request->namespace, is_namespaced ? "\"" : "");
}

lw_error *authorize(const access_request *request) {
    if (text_is_one_of(GROUP_MASTERS, request->user->groups) || is_open_to_all(request))
        return NULL;
    return refuse(request);
}
