#include "registry/kinds/workloads/job.h"

static const default_rule spec_defaults[] = {
    {"concurrencyPolicy", OR_TEXT("Allow")},
    {"failedJobsHistoryLimit", OR_INTEGER(1)},
    {"jobTemplate", INSIDE({"spec", .inside = job_template_defaults})},
    {"successfulJobsHistoryLimit", OR_INTEGER(3)},
    {"suspend", OR_BOOLEAN(false)},
    {0},
};

static void set_defaults(json *cron_job) {
    apply_default_table(json_get(cron_job, "spec"), spec_defaults);
}

static void prepare(operation *op, json *cron_job, const json *old) {
    (void)op;
    (void)old;
    pod_drop_disabled_fields(json_at(cron_job, "spec.jobTemplate.spec.template.spec"));
}

static void fill_row(json *cells, const json *cron_job, const resource *self) {
    (void)self;
    const json *spec = json_get(cron_job, "spec");
    const char *last_time = json_text_at(cron_job, "status.lastScheduleTime");
    cell_name(cells, cron_job);
    cell_text(cells, json_text_at(spec, "schedule"));
    cell_text_or(cells, json_text_at(spec, "timeZone"), CELL_NONE);
    cell_text(cells, json_true_at(spec, "suspend") ? "True" : "False");
    cell_integer(cells, (int64_t)json_count(json_at(cron_job, "status.active")));
    cell_text(cells, *last_time ? age_text(cells->arena, last_time) : CELL_NONE);
    cell_age(cells, cron_job);
    cell_containers(cells, json_at(spec, "jobTemplate.spec.template"));
    cell_label_selector(cells, json_at(spec, "jobTemplate.spec.selector"));
}

const kind_rules cron_job_rules = {
    .group = "batch",
    .kind = "CronJob",
    .generation = TEXT_LIST("spec"),
    .set_defaults = set_defaults,
    .prepare = prepare,
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"Schedule"},
                                      {"Timezone"},
                                      {"Suspend", "boolean"},
                                      {"Active", "integer"},
                                      {"Last Schedule"},
                                      AGE_COLUMN,
                                      CONTAINER_COLUMNS,
                                      SELECTOR_COLUMN,
                                      {0}},
    .fill_row = fill_row,
};
