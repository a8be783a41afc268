#include "registry/kinds/workloads/job.h"
#include "registry/kinds/workloads/schedule.h"

enum {
    LONGEST_NAME = 52 /* so that the names of its jobs fit a label */
};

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

static void check_job_template(causes *found, const field_path *path, const json *spec) {
    check_job_spec(found, path, spec);
    if (json_has(spec, "selector"))
        refuse_member(found, path, spec, "selector", "`selector` will be auto-generated");
    if (json_true_at(spec, "manualSelector"))
        cause_unsupported(found, PATH_FIELD(path, "manualSelector"),
                          json_get(spec, "manualSelector"), TEXT_LIST("nil", "false"));
}

static void validate(causes *found, operation *op, const json *cron_job, const json *old) {
    if (!spec_has_changed(cron_job, old))
        return;
    const json *spec = json_get(cron_job, "spec");
    const field_path *job_path = PATH_FIELD(SPEC_PATH, "jobTemplate.spec");
    check_required_name(found, SPEC_PATH, spec, "schedule", name_check_schedule);
    check_member_name(found, SPEC_PATH, spec, "timeZone", name_check_time_zone);
    check_choice(found, SPEC_PATH, spec, "concurrencyPolicy",
                 TEXT_LIST("Allow", "Forbid", "Replace"));
    JSON_EACH_MEMBER(member, spec)
        check_not_negative(found, SPEC_PATH, spec, member->key);
    check_job_template(found, job_path, json_at(spec, "jobTemplate.spec"));
    if (strlen(op->name) > LONGEST_NAME)
        cause_invalid_text(found, PATH_FIELD(NULL, "metadata.name"), op->name,
                           "must be no more than 52 characters");
    if (found->list)
        return;
    if (!old)
        warn_about_host_name(op);
    warn_about_pod(op, PATH_FIELD(job_path, "template"),
                   json_at(spec, "jobTemplate.spec.template"));
}

static void fill_row(json *cells, const json *cron_job, const resource *self) {
    (void)self;
    const json *spec = json_get(cron_job, "spec");
    const char *last_time = json_text_at(cron_job, "status.lastScheduleTime");
    cell_name(cells, cron_job);
    cell_text(cells, json_text_at(spec, "schedule"));
    cell_text_or(cells, json_text_at(spec, "timeZone"), CELL_NONE);
    cell_text(cells, json_true_at(spec, "suspend") ? "True" : "False");
    cell_length(cells, json_at(cron_job, "status.active"));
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
    .validate = validate,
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
