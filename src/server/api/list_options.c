#include "api/list_options.h"

#include "registry/rules.h"

#include <errno.h>
#include <stdlib.h>

#define MATCH_NOT_OLDER "NotOlderThan"

enum {
    MOST_SELECTOR_TERMS = 10000 /* each is tried on every object and every event */
};

lw_error *version_parse(int64_t *out, const char *text) {
    *out = VERSION_UNSET;
    if (text_is_empty(text))
        return NULL;
    errno = 0;
    unsigned long long number = strtoull(text, NULL, 10);
    if (text[strspn(text, "0123456789")] != '\0' || errno != 0)
        return status_unexplained("resourceVersion: Invalid value: \"%s\": it must be a number",
                                  text);
    *out = number < INT64_MAX ? (int64_t)number : INT64_MAX;
    return NULL;
}

lw_error *version_await(registry *registry, int64_t version) {
    return version == VERSION_UNSET ? registry_catch_up(registry)
                                    : registry_await(registry, version);
}

static void check_list_match(causes *found, const field_path *path, const list_options *options) {
    if (!options->version)
        cause_forbidden(found, path, "it needs a resourceVersion");
    if (!text_is_one_of(options->match, TEXT_LIST("Exact", MATCH_NOT_OLDER)))
        cause_unsupported(found, path, json_new_text(found->arena, options->match),
                          TEXT_LIST("Exact", MATCH_NOT_OLDER, ""));
    if (text_equal(options->match, "Exact") && text_equal(options->version, "0"))
        cause_forbidden(found, path, "Exact cannot go with resourceVersion 0");
}

static lw_error *check_combination(const list_options *options, const request *self) {
    const field_path *path = PATH_FIELD(NULL, "resourceVersionMatch");
    bool is_watch = request_flag(self, "watch");
    bool names_initial_events = request_parameter(self, "sendInitialEvents");
    causes found = {self->arena};

    /* A watch from no version in particular has a match even if it names none. */
    bool implies_match =
        is_watch && !names_initial_events && text_is_one_of(options->version, TEXT_LIST("", "0"));
    if ((options->match || implies_match) && options->continue_token)
        cause_forbidden(&found, path, "it cannot go with continue");
    if (!is_watch && options->match)
        check_list_match(&found, path, options);
    if (!is_watch && names_initial_events)
        cause_forbidden(&found, PATH_FIELD(NULL, "sendInitialEvents"), "it is only for a watch");
    if (is_watch && names_initial_events && !text_equal(options->match, MATCH_NOT_OLDER))
        cause_forbidden(&found, path, "sendInitialEvents needs it to be " MATCH_NOT_OLDER);
    if (is_watch && options->match && !names_initial_events)
        cause_forbidden(&found, path, "on a watch, it needs sendInitialEvents");
    if (is_watch && options->match && !text_equal(options->match, MATCH_NOT_OLDER))
        cause_unsupported(&found, path, json_new_text(self->arena, options->match),
                          TEXT_LIST(MATCH_NOT_OLDER));
    return causes_to_error(&found, (subject){"meta.k8s.io", "ListOptions", ""});
}

/* The collection's name for a field of this version, or NULL if it is not selectable. */
static const char *stored_field_name(const kind_rules *rules, const char *name) {
    if (text_is_one_of(name, TEXT_LIST("metadata.name", "metadata.namespace")))
        return name;
    for (const field_alias *alias = rules->field_aliases; alias && alias->name; alias++) {
        if (text_equal(alias->name, name))
            return alias->stored_name;
    }
    for (const selectable_field *field = rules->fields; field && field->name; field++) {
        if (text_equal(field->name, name))
            return name;
    }
    return NULL;
}

static lw_error *resolve_fields(selector *fields, const request *self) {
    const resource *source = self->resource;
    for (size_t i = 0; i < fields->count; i++) {
        const char *name = fields->requirements[i].key;
        fields->requirements[i].key = stored_field_name(source->rules, name);
        bool has_own_fields = source->rules->fields || resource_is_custom(source);
        if (!fields->requirements[i].key || (has_own_fields && !source->api->is_namespaced &&
                                             text_equal(name, "metadata.namespace")))
            return status_bad_request("field label not supported: %s", name);
    }
    if (!self->has_name_in_path)
        return NULL;

    /* The old spelling of a watch on one object. */
    const char *name = self->access.name;
    if (fields->count > 0 && !text_equal(selector_required_value(fields, "metadata.name"), name))
        return status_bad_request("the field selector's metadata.name is not the name in the path");
    if (fields->count == 0) {
        *fields = (selector){ARENA_NEW(self->arena, requirement), 1};
        *fields->requirements =
            (requirement){"metadata.name", SELECTOR_IN, ARENA_NEW(self->arena, const char *), 1};
        fields->requirements->values[0] = name;
    }
    return NULL;
}

bool request_wants_initial_events(const request *self) {
    if (request_parameter(self, "sendInitialEvents"))
        return request_flag(self, "sendInitialEvents");
    const char *version = request_parameter(self, "resourceVersion");
    return !version || !version[strspn(version, "0")];
}

lw_error *list_options_read(list_options *out, const request *self) {
    *out = (list_options){
        .filter.namespace = self->resource->api->is_namespaced ? self->access.namespace : "",
        .version = text_or_null(request_parameter(self, "resourceVersion")),
        .match = text_or_null(request_parameter(self, "resourceVersionMatch")),
        .continue_token = text_or_null(request_parameter(self, "continue")),
        .allows_bookmarks = request_flag(self, "allowWatchBookmarks"),
        .sends_initial_events = request_wants_initial_events(self),
    };

    lw_error *err = selector_parse_labels(&out->filter.labels, self->arena,
                                          request_parameter(self, "labelSelector"));
    if (!err)
        err = selector_parse_fields(&out->filter.fields, self->arena,
                                    request_parameter(self, "fieldSelector"));
    if (!err)
        err = request_integer(&out->limit, self, "limit");
    if (!err)
        err = request_integer(&out->timeout_seconds, self, "timeoutSeconds");
    if (err)
        return status_as_bad_request(err);
    size_t terms = out->filter.labels.count + out->filter.fields.count;
    if (terms > MOST_SELECTOR_TERMS)
        return status_bad_request("the selectors have %zu terms, and the limit is %d", terms,
                                  MOST_SELECTOR_TERMS);

    err = check_combination(out, self);
    if (!err)
        err = resolve_fields(&out->filter.fields, self);
    if (!err)
        filter_prepare(&out->filter, self->arena);
    return err;
}
