#include "registry/kinds/workloads/job.h"

#include "clock.h"
#include "selector.h"

#include <inttypes.h>

#define UID_LABEL "batch.kubernetes.io/controller-uid"

enum {
    BACKOFF_LIMIT = 6,
    /* Labels that a job borrows from its template also get those that are generated later. Until
     * the server sets it, metadata.generation carries this mark from the one hook to the other. */
    BORROWS_LABELS = -1,
};

static void default_pattern_status(json *pattern) {
    default_text(pattern, "status", "True");
}

/* clang-format off */
const default_rule job_template_defaults[] = {
    {"podFailurePolicy", INSIDE({"rules", INSIDE(
        {"onPodConditions", .adjust = default_pattern_status})})},
    TEMPLATE_DEFAULTS,
    {0},
};
/* clang-format on */

static const default_rule spec_defaults[] = {
    {"completionMode", OR_TEXT("NonIndexed")},
    {"manualSelector", OR_BOOLEAN(false)},
    {"parallelism", OR_INTEGER(1)},
    {"suspend", OR_BOOLEAN(false)},
    {0},
};

static void set_defaults(json *job) {
    json *spec = json_get(job, "spec");
    if (!json_has(spec, "parallelism"))
        default_integer(spec, "completions", 1);
    default_integer(spec, "backoffLimit",
                    json_has(spec, "backoffLimitPerIndex") ? INT32_MAX : BACKOFF_LIMIT);
    default_text(spec, "podReplacementPolicy",
                 json_has(spec, "podFailurePolicy") ? "Failed" : "TerminatingOrFailed");
    apply_default_table(spec, spec_defaults);
    apply_default_table(spec, job_template_defaults);
    if (!json_has(job, "metadata.labels"))
        json_set_integer(json_get(job, "metadata"), "generation", BORROWS_LABELS);
    default_labels_from_template(job);
}

/* The labels by which a job knows its pods, and the members of its metadata that they repeat. */
static const struct {
    const char *key;
    const char *source;
} own_labels[] = {
    {"controller-uid", "metadata.uid"},
    {"job-name", "metadata.name"},
    {UID_LABEL, "metadata.uid"},
    {"batch.kubernetes.io/job-name", "metadata.name"},
};

static void generate_selector(json *job) {
    json *template = json_at(job, "spec.template");
    json *labels = json_ensure_object(template, "metadata.labels");
    for (size_t i = 0; i < COUNT_OF(own_labels); i++)
        default_text(labels, own_labels[i].key, json_text_at(job, own_labels[i].source));
    default_text(json_ensure_object(job, "spec.selector.matchLabels"), UID_LABEL,
                 json_text_at(job, "metadata.uid"));
    if (json_integer_at(job, "metadata.generation", 0) == BORROWS_LABELS)
        json_copy_at(job, template, "metadata.labels");
}

static void prepare(operation *op, json *job, const json *old) {
    workload_prepare(op, job, old);
    if (!old && !json_true_at(job, "spec.manualSelector"))
        generate_selector(job);
}

/* Its selector must pick its own pods, whatever other labels they have. */
static void check_generated_selector(causes *found, const json *job) {
    const json *labels = json_at(job, "spec.template.metadata.labels");
    json *expected = json_new_object(found->arena);
    for (size_t i = 0; i < COUNT_OF(own_labels); i++) {
        const char *key = own_labels[i].key;
        const field_path *path = PATH_KEY(PATH_FIELD(TEMPLATE_PATH, "metadata.labels"), key);
        const char *value = json_text_at(job, own_labels[i].source);
        json_set_text(expected, key, value);
        if (!json_get(labels, key))
            cause_required(found, path, NULL);
        else if (!text_equal(json_text(json_get(labels, key)), value))
            cause_invalid(found, path, json_get(labels, key), "must be '%s'", value);
    }
    selector parsed = {0};
    lw_error *err = selector_from_json(&parsed, found->arena, json_at(job, "spec.selector"));
    if (!err && !selector_matches_labels(&parsed, expected))
        refuse_member(found, SPEC_PATH, json_get(job, "spec"), "selector",
                      "`selector` not auto-generated");
    lw_error_free(err);
}

static void validate(causes *found, operation *op, const json *job, const json *old) {
    if (text_equal(op->subresource, "status"))
        check_job_status(found, job, old);
    if (!needs_spec_check(found, op, job, old))
        return;
    const json *spec = json_get(job, "spec");
    check_job_spec(found, SPEC_PATH, spec);
    if (check_required(found, SPEC_PATH, spec, "selector") && !json_true_at(spec, "manualSelector"))
        check_generated_selector(found, job);
    check_label_selector(found, SPEC_PATH, spec, "selector");
    check_template_matches(found, spec, json_get(spec, "selector"));

    int64_t completions = json_integer_at(spec, "completions", 0);
    if (job_is_indexed(spec) && completions > 0 &&
        name_check_dns_label(arena_printf(op->arena, "%s-%" PRId64, op->name, completions - 1)))
        cause_invalid_text(found, PATH_FIELD(NULL, "metadata.name"), op->name,
                           "with an index after it, it must be a DNS label");
    if (old)
        check_job_update(found, job, old);
    warn_about_workload(found, op, job, !old);
}

static lw_error *admit_deletion(operation *op, const json *options) {
    if (!json_has(options, "propagationPolicy") && !json_has(options, "orphanDependents"))
        operation_warn(op, "a job's pods are kept by default; set propagationPolicy to Background "
                           "to remove them, or to Orphan to silence this warning");
    return NULL;
}

static const char *describe_status(const json *job) {
    EACH_TEXT(type, TEXT_LIST("Complete", "Failed")) {
        if (condition_is_true(job, *type))
            return *type;
    }
    if (json_has(job, "metadata.deletionTimestamp"))
        return "Terminating";
    EACH_TEXT(type, TEXT_LIST("Suspended", "FailureTarget", "SuccessCriteriaMet")) {
        if (condition_is_true(job, *type))
            return *type;
    }
    return "Running";
}

static void cell_completions(json *cells, const json *job) {
    int64_t succeeded = json_integer_at(job, "status.succeeded", 0);
    int64_t parallelism = json_integer_at(job, "spec.parallelism", 0);
    if (!json_has(job, "spec.completions") && parallelism > 1)
        cell_printf(cells, "%" PRId64 "/1 of %" PRId64, succeeded, parallelism);
    else
        cell_printf(cells, "%" PRId64 "/%" PRId64, succeeded,
                    json_integer_at(job, "spec.completions", 1));
}

static const char *describe_duration(arena *arena, const json *job) {
    int64_t start = 0;
    int64_t end = 0;
    if (!timestamp_parse(json_text_at(job, "status.startTime"), &start))
        return "";
    if (!timestamp_parse(json_text_at(job, "status.completionTime"), &end))
        end = clock_unix_us();
    return duration_text(arena, (end - start) / MICROSECONDS_PER_SECOND);
}

static void fill_row(json *cells, const json *job, const resource *self) {
    (void)self;
    cell_name(cells, job);
    cell_text(cells, describe_status(job));
    cell_completions(cells, job);
    cell_text(cells, describe_duration(cells->arena, job));
    cell_age(cells, job);
    cell_containers(cells, json_at(job, "spec.template"));
    cell_label_selector(cells, json_at(job, "spec.selector"));
}

const kind_rules job_rules = {
    .group = "batch",
    .kind = "Job",
    .generation = TEXT_LIST("spec"),
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = validate,
    .orphans_by_default = true,
    .admit_deletion = admit_deletion,
    .fields = (const selectable_field[]){{"status.successful", "status.succeeded", "0"}, {0}},
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"Status"},
                                      {"Completions"},
                                      {"Duration"},
                                      AGE_COLUMN,
                                      CONTAINER_COLUMNS,
                                      SELECTOR_COLUMN,
                                      {0}},
    .fill_row = fill_row,
};
