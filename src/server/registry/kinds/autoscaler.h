/* HorizontalPodAutoscalers are stored as autoscaling/v2. */
#pragma once

#include "json/json.h"

enum {
    USUAL_CPU_PERCENT = 80
};

/* Both edit their argument, and return it. */
json *autoscaler_to_v1(json *autoscaler);
json *autoscaler_to_v2(json *autoscaler);

/* Takes away the annotations in which v1 carries the rest of v2. */
void autoscaler_drop_annotations(json *autoscaler);

/* One metric of the CPU's utilisation. `part` is "target" or "current". */
json *cpu_metric(arena *arena, const char *part, int64_t percent);
