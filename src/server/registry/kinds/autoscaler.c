/* autoscaling/v1 knows only the CPU target, and is stored as v2. */
#include "registry/kinds/kinds.h"

static json *from_stored(const resource *self, json *autoscaler) {
    json *spec = json_get(autoscaler, "spec");
    JSON_EACH_ITEM(metric, json_get(spec, "metrics")) {
        if (text_equal(json_text_at(metric, "resource.name"), "cpu"))
            json_set(spec, "targetCPUUtilizationPercentage",
                     json_at(metric, "resource.target.averageUtilization"));
    }
    lw_error_free(schema_normalize(self->api->schema, autoscaler, NULL));
    return autoscaler;
}

static json *to_stored(const resource *self, json *autoscaler) {
    json *spec = json_get(autoscaler, "spec");
    json *target = json_get(spec, "targetCPUUtilizationPercentage");
    if (target)
        json_set(spec, "metrics",
                 json_build(spec->arena,
                            "[{type: 'Resource', resource: {name: 'cpu', target: {type: "
                            "'Utilization', averageUtilization: %j}}}]",
                            target));
    lw_error_free(schema_normalize(self->stored_as->schema, autoscaler, NULL));
    json_set_text(autoscaler, "apiVersion", self->stored_as->api_version);
    return autoscaler;
}

const kind_rules autoscaler_v1_rules = {
    .group = "autoscaling",
    .kind = "HorizontalPodAutoscaler",
    .version = "v1",
    .from_stored = from_stored,
    .to_stored = to_stored,
};
