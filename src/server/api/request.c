#include "api/request.h"

#include "names.h"
#include "net/url.h"
#include "selector.h"

#include <strings.h>

/* /apis/GROUP/VERSION/watch/namespaces/NAMESPACE/RESOURCE/NAME/SUBRESOURCE/... */
enum {
    MOST_SEGMENTS = 10
};

const char *request_parameter(const request *self, const char *name) {
    const json *first = json_item(json_get(self->query, name), 0);
    return first ? first->text : NULL;
}

const char *request_text(const request *self, const char *name) {
    const char *value = request_parameter(self, name);
    return value ? value : "";
}

bool request_flag(const request *self, const char *name) {
    const char *value = request_parameter(self, name);
    return value && !text_equal(value, "0") && strcasecmp(value, "false") != 0;
}

lw_error *request_integer(int64_t *out, const request *self, const char *name) {
    const char *value = request_parameter(self, name);
    if (value && !text_to_int64(value, out))
        return status_bad_request("%s must be an integer, not \"%s\"", name, value);
    return NULL;
}

const char *request_header(const request *self, const char *name) {
    const char *value = exchange_header(self->exchange, name);
    return value ? value : "";
}

/* `segments` has room for a NULL after them. Slashes at either end do not count. */
static void split_path(const char **segments, arena *arena, const char *path) {
    char *rest = arena_string(arena, path + strspn(path, "/"));
    for (size_t length = strlen(rest); length > 0 && rest[length - 1] == '/'; length--)
        rest[length - 1] = '\0';
    for (size_t i = 0; rest && i < MOST_SEGMENTS; i++)
        segments[i] = strsep(&rest, "/");
}

static const char *name_from_field_selector(const request *self) {
    selector fields = {0};
    lw_error *err =
        selector_parse_fields(&fields, self->arena, request_parameter(self, "fieldSelector"));
    const char *name = err ? NULL : selector_required_value(&fields, "metadata.name");
    lw_error_free(err); /* the handler reports it */
    return name && !name_check_path_segment(name) ? name : "";
}

static const char *resource_verb(const request *self) {
    const char *method = self->method;
    if (self->has_watch_prefix)
        return "watch";
    if (text_equal(method, "GET") || text_equal(method, "HEAD"))
        return self->has_name_in_path ? "get" : request_flag(self, "watch") ? "watch" : "list";
    if (text_equal(method, "DELETE"))
        return self->has_name_in_path ? "delete" : "deletecollection";
    return text_equal(method, "POST")    ? "create"
           : text_equal(method, "PUT")   ? "update"
           : text_equal(method, "PATCH") ? "patch"
                                         : "";
}

/* `rest` is what follows the version. */
static void read_resource_path(request *self, const char **rest) {
    access_request *access = &self->access;
    self->has_watch_prefix = text_equal(rest[0], "watch") && rest[1];
    rest += self->has_watch_prefix;

    /* A namespace lies in itself, as far as roles are concerned. */
    if (text_equal(rest[0], "namespaces") && rest[1]) {
        access->namespace = rest[1];
        if (rest[2] && !text_is_one_of(rest[2], TEXT_LIST("status", "finalize")))
            rest += 2;
    }
    access->resource = *rest++;
    self->has_name_in_path = *rest != NULL;
    if (*rest)
        access->name = *rest++;
    if (*rest)
        access->subresource = *rest++;
    self->has_extra_path = *rest != NULL;

    access->verb = resource_verb(self);
    if (!self->has_name_in_path && !self->has_watch_prefix &&
        text_is_one_of(access->verb, TEXT_LIST("list", "watch")))
        access->name = name_from_field_selector(self);
}

lw_error *request_parse(request *self) {
    const http_request *http = exchange_request(self->exchange);
    buffer decoded = {0};
    bool is_well_formed = url_decode(&decoded, bytes_of(http->path), false);
    self->path = json_new_text_from_bytes(self->arena, buffer_bytes(&decoded))->text;
    buffer_free(&decoded);
    self->method = http->method;
    self->query = url_parse_query(self->arena, http->query);

    const char *segments[MOST_SEGMENTS + 1] = {0};
    split_path(segments, self->arena, self->path);
    self->access = (access_request){&self->user, "", NULL, "", "", "", "", "", ""};
    if (text_equal(segments[0], "api") && segments[2]) {
        self->access.version = segments[1];
        read_resource_path(self, segments + 2);
    } else if (text_equal(segments[0], "apis") && !text_is_empty(segments[1]) && segments[3]) {
        self->access.group = segments[1];
        self->access.version = segments[2];
        read_resource_path(self, segments + 3);
    } else {
        self->access.path = self->path;
        self->access.verb = text_lower(arena_string(self->arena, self->method));
    }
    return is_well_formed ? NULL : status_bad_request("the path has a malformed %%-escape");
}
