#include "registry/kinds/kinds.h"

const kind_rules event_rules = {
    .group = "",
    .kind = "Event",
    .check_name = name_check_path_segment,
    .creates_on_update = true,
    .expires = true,
    .has_no_dependents = true,
    .fields = (const selectable_field[]){{"involvedObject.kind"},
                                         {"involvedObject.namespace"},
                                         {"involvedObject.name"},
                                         {"involvedObject.uid"},
                                         {"involvedObject.apiVersion"},
                                         {"involvedObject.resourceVersion"},
                                         {"involvedObject.fieldPath"},
                                         {"reason"},
                                         {"reportingComponent"},
                                         {"source", "source.component"},
                                         {"type"},
                                         {0}},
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

const kind_rules events_event_rules = {
    .group = "events.k8s.io",
    .kind = "Event",
    .creates_on_update = true,
    .expires = true,
    .has_no_dependents = true,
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
