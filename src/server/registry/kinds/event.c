/* Events, which two groups serve from one collection. */
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/kinds.h"

enum {
    LONGEST_NAME = 128,
    LONGEST_NOTE = 1024,
};

/* events.k8s.io has the same fields under other names, and is stored as the core kind. */
static const field_alias renamed_fields[] = {
    {"regarding", "involvedObject"},
    {"note", "message"},
    {"reportingController", "reportingComponent"},
    {"deprecatedSource", "source"},
    {"deprecatedFirstTimestamp", "firstTimestamp"},
    {"deprecatedLastTimestamp", "lastTimestamp"},
    {"deprecatedCount", "count"},
};

static json *from_stored(const resource *self, json *event) {
    for (size_t i = 0; i < COUNT_OF(renamed_fields); i++)
        json_set(event, renamed_fields[i].name, json_remove(event, renamed_fields[i].stored_name));
    lw_error_free(schema_normalize(self->api->schema, event, NULL));
    return event;
}

static json *to_stored(const resource *self, json *event) {
    for (size_t i = 0; i < COUNT_OF(renamed_fields); i++)
        json_set(event, renamed_fields[i].stored_name, json_remove(event, renamed_fields[i].name));
    lw_error_free(schema_normalize(self->stored_as->schema, event, NULL));
    json_set_text(event, "apiVersion", self->stored_as->api_version);
    return event;
}

/* Causes and cells go by the names of the core kind. */
static const json *as_core(const resource *self, const json *event) {
    return event && self->stored_as ? to_stored(self, json_clone(event->arena, event)) : event;
}

static void check_length(causes *found, const json *event, const char *key, size_t most) {
    if (strlen(json_text_at(event, key)) > most)
        cause_invalid(found, PATH_FIELD(NULL, key), NULL, "can have at most %zu characters", most);
}

static void check_report(causes *found, const json *event, const char *controller_field) {
    const char *controller = json_text_at(event, "reportingComponent");
    if (!*controller)
        cause_required(found, PATH_FIELD(NULL, controller_field), NULL);
    check_name(found, PATH_FIELD(NULL, controller_field), controller, name_check_qualified);
    EACH_TEXT(key, TEXT_LIST("reportingInstance", "action", "reason")) {
        check_required(found, NULL, event, *key);
        check_length(found, event, *key, LONGEST_NAME);
    }
    check_length(found, event, "message", LONGEST_NOTE);
}

/* Events about objects without a namespace live in default or kube-system. */
static void check_namespace(causes *found, const json *event, const char *own) {
    const char *about = json_text_at(event, "involvedObject.namespace");
    bool fits = json_has(event, "eventTime")
                    ? *about || text_is_one_of(own, TEXT_LIST("default", "kube-system"))
                    : text_equal(own, *about ? about : "default");
    if (!fits)
        cause_invalid_text(found, PATH_FIELD(NULL, "involvedObject.namespace"), about,
                           "does not match event.namespace");
}

static void check_new(causes *found, const json *event) {
    check_required(found, NULL, event, "eventTime");
    const char *type = json_text_at(event, "type");
    if (!text_is_one_of(type, TEXT_LIST("Normal", "Warning")))
        cause_invalid_text(found, PATH_FIELD(NULL, "type"), type, "must be Normal or Warning");
    EACH_TEXT(key, TEXT_LIST("firstTimestamp", "lastTimestamp", "count")) {
        if (json_has(event, *key))
            cause_invalid(found, PATH_FIELD(NULL, *key), json_get(event, *key), "must be unset");
    }
    if (json_count(json_get(event, "source")) > 0)
        cause_invalid(found, PATH_FIELD(NULL, "source"), json_get(event, "source"),
                      "must be unset");
}

/* The rules of events.k8s.io alone. */
static void check_strictly(causes *found, const json *event, const json *old) {
    const json *series = json_get(event, "series");
    if (series && !json_equals(series, json_get(old, "series"))) {
        check_range(found, PATH_FIELD(NULL, "series"), series, "count", 2, INT64_MAX);
        if (!json_has(series, "count"))
            cause_invalid(found, PATH_FIELD(NULL, "series.count"), NULL, "must be at least 2");
        check_required(found, PATH_FIELD(NULL, "series"), series, "lastObservedTime");
    }
    if (!old) {
        check_new(found, event);
        return;
    }
    check_all_immutable(found, NULL, event, old,
                        TEXT_LIST("involvedObject", "reason", "message", "source", "firstTimestamp",
                                  "lastTimestamp", "count", "type", "eventTime", "action",
                                  "related", "reportingInstance"));
    check_unchanged(found, PATH_FIELD(NULL, "reportingController"),
                    json_get(event, "reportingComponent"), json_get(old, "reportingComponent"));
}

static void validate(causes *found, operation *op, const json *event, const json *old) {
    bool is_core = !op->resource->stored_as;
    event = as_core(op->resource, event);
    check_namespace(found, event, op->namespace);
    if (json_has(event, "eventTime"))
        check_report(found, event, is_core ? "reportingComponent" : "reportingController");
    if (!is_core)
        check_strictly(found, event, as_core(op->resource, old));
}

static const char *source_of(const json *event) {
    const char *component = json_text_at(event, "source.component");
    return *component ? component : json_text_at(event, "reportingComponent");
}

static const char *age_or(arena *arena, const json *event, const char *path,
                          const char *otherwise) {
    return json_has(event, path) ? age_text(arena, json_text_at(event, path)) : otherwise;
}

static void fill_row(json *cells, const json *event, const resource *self) {
    arena *arena = cells->arena;
    event = as_core(self, event);
    const char *first_seen =
        age_or(arena, event, "firstTimestamp", age_or(arena, event, "eventTime", CELL_UNKNOWN));
    cell_text(cells, age_or(arena, event, "series.lastObservedTime",
                            age_or(arena, event, "lastTimestamp", first_seen)));
    cell_text(cells, json_text_at(event, "type"));
    cell_text(cells, json_text_at(event, "reason"));

    const char *name = json_text_at(event, "involvedObject.name");
    cell_printf(cells, "%s%s%s", lower_case(arena, json_text_at(event, "involvedObject.kind")),
                *name ? "/" : "", name);
    cell_text(cells, json_text_at(event, "involvedObject.fieldPath"));

    const char *host =
        json_text_at(event, json_has(event, "source.host") ? "source.host" : "reportingInstance");
    cell_printf(cells, "%s%s%s", source_of(event), *host ? ", " : "", host);
    cell_text(cells, trimmed(arena, json_text_at(event, "message")));
    cell_text(cells, first_seen);
    cell_integer(cells, json_integer_at(event, "series.count", json_integer_at(event, "count", 1)));
    cell_name(cells, event);
}

static const table_column columns[] = {
    {"Last Seen"},
    {"Type"},
    {"Reason"},
    {"Object"},
    {"Subobject", .priority = 1},
    {"Source", .priority = 1},
    {"Message"},
    {"First Seen", .priority = 1},
    {"Count", .priority = 1},
    {"Name", .format = "name", .priority = 1},
    {0},
};

const kind_rules event_rules = {
    .group = "",
    .kind = "Event",
    .check_name = name_check_path_segment,
    .creates_on_update = true,
    .expires = true,
    .has_no_dependents = true,
    .allows_bare_finalizers = true,
    .validate = validate,
    .columns = columns,
    .fill_row = fill_row,
    .fields = (const selectable_field[]){{"involvedObject.kind"},
                                         {"involvedObject.namespace"},
                                         {"involvedObject.name"},
                                         {"involvedObject.uid"},
                                         {"involvedObject.apiVersion"},
                                         {"involvedObject.resourceVersion"},
                                         {"involvedObject.fieldPath"},
                                         {"reason"},
                                         {"reportingComponent"},
                                         {"source", .compute = source_of},
                                         {"type"},
                                         {0}},
};

const kind_rules events_event_rules = {
    .group = "events.k8s.io",
    .kind = "Event",
    .creates_on_update = true,
    .expires = true,
    .has_no_dependents = true,
    .validate = validate,
    .columns = columns,
    .fill_row = fill_row,
    .field_aliases =
        (const field_alias[]){
            {"regarding.kind", "involvedObject.kind"},
            {"regarding.namespace", "involvedObject.namespace"},
            {"regarding.name", "involvedObject.name"},
            {"regarding.uid", "involvedObject.uid"},
            {"regarding.apiVersion", "involvedObject.apiVersion"},
            {"regarding.resourceVersion", "involvedObject.resourceVersion"},
            {"regarding.fieldPath", "involvedObject.fieldPath"},
            {"reason", "reason"},
            {"reportingController", "reportingComponent"},
            {"type", "type"},
            {0},
        },
    .from_stored = from_stored,
    .to_stored = to_stored,
};
