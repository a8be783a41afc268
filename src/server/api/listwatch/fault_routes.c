/* Adding, listing and ending faults. */
#include "api/faults.h"
#include "api/listwatch/routes.h"
#include "api/reply.h"
#include "fault/injector.h"

enum {
    LARGEST_FAULT = 16 * 1024
};

/* A fault that could never strike would let a test pass for the wrong reason. */
static lw_error *check_resource(const request *self, const fault *asked) {
    resource_list all = catalog_list(self->api->registry->catalog);
    bool is_served = false;
    bool is_stored = false;
    bool is_namespaced = false;
    for (size_t i = 0; i < all.count; i++) {
        const resource *each = all.items[i];
        if (!fault_covers(asked, each->api))
            continue;
        is_served = true;
        is_stored |= each->collection != NULL;
        is_namespaced |= each->api->is_namespaced;
    }
    resource_list_free(&all);

    if (!is_served)
        return status_bad_request(
            "the server has no resource \"%s\": name a plural such as pods or deployments.apps",
            asked->resource);
    if (!is_stored)
        return status_bad_request("%s are not stored, so no fault strikes them", asked->resource);
    if (*asked->namespace && !is_namespaced)
        return status_bad_request("%s have no namespace", asked->resource);
    return NULL;
}

static lw_error *read_fault(fault *out, request *self) {
    bytes text = {0};
    json *body = NULL;
    lw_error *err = exchange_read_whole(&text, self->exchange, LARGEST_FAULT);
    if (!err)
        err = status_as_bad_request(json_parse(&body, self->arena, text));
    if (!err)
        err = fault_from_json(out, body);
    return err ? err : check_resource(self, out);
}

static lw_error *reply_faults(request *self, int status, int64_t id) {
    json *found = injector_describe(self->api->injector, self->arena, id);
    if (id == EVERY_FAULT)
        return reply_tree(self, status, json_build(self->arena, "{items: %j}", found));
    if (json_count(found) == 0)
        return status_not_found((subject){"", "faults", self->path + strlen(PATH_FAULTS "/")});
    return reply_tree(self, status, json_item(found, 0));
}

/* Both answer once every open watch has heard of it. */

static lw_error *add_fault(request *self) {
    const api *api = self->api;
    fault asked;
    int64_t id = 0;
    lw_error *err = read_fault(&asked, self);
    if (!err)
        err =
            injector_add(&id, api->injector, &asked, cache_revision(api->registry->options.cache));
    if (err)
        return err;
    watches_announce_fault(api->roster, id);
    if (!asked.count && !asked.lifetime_ms)
        injector_end(api->injector, id);
    return reply_faults(self, HTTP_CREATED, id);
}

static lw_error *end_faults(request *self, int64_t id) {
    if (injector_end(self->api->injector, id))
        watches_lift_fault(self->api->roster, id);
    return reply_faults(self, HTTP_OK, id);
}

lw_error *serve_faults(request *self) {
    lw_error *err = insight_require_administrator(self);
    if (err)
        return err;
    if (!self->api->injector)
        return status_forbidden((subject){0}, "this server was not started with --allow-faults");
    if (json_count(self->query) > (request_parameter(self, "timeout") ? 1U : 0U))
        return status_bad_request(PATH_FAULTS " takes no parameters");

    const char *rest = self->path + strlen(PATH_FAULTS);
    int64_t id = EVERY_FAULT;
    if (*rest && (!text_to_int64(rest + 1, &id) || id < 1))
        return status_no_such_path();
    if (text_equal(self->method, "GET"))
        return reply_faults(self, HTTP_OK, id);
    if (text_equal(self->method, "DELETE"))
        return end_faults(self, id);
    if (text_equal(self->method, "POST") && id == EVERY_FAULT)
        return add_fault(self);
    return status_method_not_allowed();
}
