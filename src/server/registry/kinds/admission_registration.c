/* Admission webhooks and policies. They are stored, and never called or evaluated. */
#include "net/url.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/default_table.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/unenforced.h"

#define GROUP "admissionregistration.k8s.io"

enum {
    USUAL_TIMEOUT_SECONDS = 10,
    LONGEST_TIMEOUT_SECONDS = 30,
};

static const default_rule rule_defaults[] = {{"scope", OR_TEXT("*")}, {0}};

/* For a webhook, or a policy's or binding's choice of resources. */
static const default_rule matching_defaults[] = {
    {"matchPolicy", OR_TEXT("Equivalent")},
    {"namespaceSelector", OR_OBJECT},
    {"objectSelector", OR_OBJECT},
    {"rules", .inside = rule_defaults},
    {"resourceRules", .inside = rule_defaults},
    {"excludeResourceRules", .inside = rule_defaults},
    {0},
};

static const default_rule webhook_defaults[] = {
    {"failurePolicy", OR_TEXT("Fail")},
    {"timeoutSeconds", OR_INTEGER(USUAL_TIMEOUT_SECONDS)},
    {"clientConfig", INSIDE({"service", INSIDE({"port", OR_INTEGER(HTTPS_PORT)})})},
    {0},
};

static void set_validating_defaults(json *configuration) {
    JSON_EACH_ITEM(webhook, json_get(configuration, "webhooks")) {
        apply_default_table(webhook, matching_defaults);
        apply_default_table(webhook, webhook_defaults);
    }
}

static void set_mutating_defaults(json *configuration) {
    set_validating_defaults(configuration);
    JSON_EACH_ITEM(webhook, json_get(configuration, "webhooks"))
        default_text(webhook, "reinvocationPolicy", "Never");
}

static void validate_webhooks(causes *found, operation *op, const json *configuration,
                              const json *old) {
    (void)op;
    (void)old;
    JSON_EACH_ITEM(webhook, json_get(configuration, "webhooks")) {
        const field_path *path = PATH_INDEX(PATH_FIELD(NULL, "webhooks"), webhook_index);
        check_required(found, path, webhook, "name");
        check_required(found, path, webhook, "admissionReviewVersions");
        check_required(found, path, webhook, "sideEffects");
        check_choice(found, path, webhook, "sideEffects", TEXT_LIST("None", "NoneOnDryRun"));
        check_choice(found, path, webhook, "failurePolicy", TEXT_LIST("Fail", "Ignore"));
        check_range(found, path, webhook, "timeoutSeconds", 1, LONGEST_TIMEOUT_SECONDS);
        if (json_has(webhook, "clientConfig.url") == json_has(webhook, "clientConfig.service"))
            cause_required(found, PATH_FIELD(path, "clientConfig"),
                           "exactly one of url and service");
    }
}

static void fill_webhooks_row(json *cells, const json *configuration, const resource *self) {
    (void)self;
    cell_name(cells, configuration);
    cell_length(cells, json_get(configuration, "webhooks"));
    cell_age(cells, configuration);
}

static const table_column webhook_columns[] = {
    NAME_COLUMN, {"Webhooks", "integer"}, AGE_COLUMN, {0}};

const kind_rules mutating_webhook_rules = {
    .group = GROUP,
    .kind = "MutatingWebhookConfiguration",
    .allows_bare_finalizers = true,
    .needs_version = true,
    .generation = TEXT_LIST("webhooks"),
    .set_defaults = set_mutating_defaults,
    .admit = admit_unenforced_admission,
    .validate = validate_webhooks,
    .columns = webhook_columns,
    .fill_row = fill_webhooks_row,
};

const kind_rules validating_webhook_rules = {
    .group = GROUP,
    .kind = "ValidatingWebhookConfiguration",
    .allows_bare_finalizers = true,
    .needs_version = true,
    .generation = TEXT_LIST("webhooks"),
    .set_defaults = set_validating_defaults,
    .admit = admit_unenforced_admission,
    .validate = validate_webhooks,
    .columns = webhook_columns,
    .fill_row = fill_webhooks_row,
};

static void set_policy_defaults(json *policy) {
    default_text(json_get(policy, "spec"), "failurePolicy", "Fail");
    apply_default_table(json_at(policy, "spec.matchConstraints"), matching_defaults);
}

static void fill_policy_row(json *cells, const json *policy, const resource *self) {
    (void)self;
    const json *parameters = json_at(policy, "spec.paramKind");
    cell_name(cells, policy);
    cell_length(cells, json_at(policy, "spec.validations"));
    if (parameters)
        cell_printf(cells, "%s/%s", json_text_at(parameters, "apiVersion"),
                    json_text_at(parameters, "kind"));
    else
        cell_text(cells, CELL_UNSET);
    cell_age(cells, policy);
}

const kind_rules admission_policy_rules = {
    .group = GROUP,
    .kind = "ValidatingAdmissionPolicy",
    .allows_bare_finalizers = true,
    .needs_version = true,
    .generation = TEXT_LIST("spec"),
    .partials = status_changes_nothing_else,
    .set_defaults = set_policy_defaults,
    .admit = admit_unenforced_admission,
    .columns =
        (const table_column[]){
            NAME_COLUMN, {"Validations", "integer"}, {"ParamKind"}, AGE_COLUMN, {0}},
    .fill_row = fill_policy_row,
};

static void set_binding_defaults(json *binding) {
    apply_default_table(json_at(binding, "spec.matchResources"), matching_defaults);
}

static void fill_binding_row(json *cells, const json *binding, const resource *self) {
    (void)self;
    const json *parameters = json_at(binding, "spec.paramRef");
    const char *namespace = json_text_at(parameters, "namespace");
    cell_name(cells, binding);
    cell_text(cells, json_text_at(binding, "spec.policyName"));
    if (json_has(parameters, "name"))
        cell_printf(cells, "%s/%s", *namespace ? namespace : "*", json_text_at(parameters, "name"));
    else if (json_has(parameters, "selector"))
        cell_label_selector(cells, json_get(parameters, "selector"));
    else
        cell_text(cells, CELL_UNSET);
    cell_age(cells, binding);
}

const kind_rules admission_policy_binding_rules = {
    .group = GROUP,
    .kind = "ValidatingAdmissionPolicyBinding",
    .allows_bare_finalizers = true,
    .needs_version = true,
    .generation = TEXT_LIST("spec"),
    .set_defaults = set_binding_defaults,
    .admit = admit_unenforced_admission,
    .columns = (const table_column[]){NAME_COLUMN, {"PolicyName"}, {"ParamRef"}, AGE_COLUMN, {0}},
    .fill_row = fill_binding_row,
};
