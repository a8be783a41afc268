#include "registry/kinds/volume.h"
#include "registry/kinds/workloads/workload.h"

static void default_strategy(json *strategy) {
    if (!json_has(strategy, "type")) {
        json_set_text(strategy, "type", "RollingUpdate");
        json_ensure_object(strategy, "rollingUpdate");
    }
    if (text_at_is(strategy, "type", "RollingUpdate"))
        default_integer(json_get(strategy, "rollingUpdate"), "partition", 0);
}

static void name_claim_kind(json *claim) {
    json_set_text(claim, "apiVersion", "v1");
    json_set_text(claim, "kind", "PersistentVolumeClaim");
}

/* clang-format off */
static const default_rule spec_defaults[] = {
    {"persistentVolumeClaimRetentionPolicy", OR_OBJECT, INSIDE(
        {"whenDeleted", OR_TEXT("Retain")},
        {"whenScaled", OR_TEXT("Retain")})},
    {"podManagementPolicy", OR_TEXT("OrderedReady")},
    {"replicas", OR_INTEGER(1)},
    {"revisionHistoryLimit", OR_INTEGER(REVISION_HISTORY_LIMIT)},
    TEMPLATE_DEFAULTS,
    {"updateStrategy", .adjust = default_strategy},
    {"volumeClaimTemplates", .adjust = name_claim_kind, INSIDE(
        {"spec", .inside = claim_spec_defaults},
        {"status", INSIDE({"phase", OR_TEXT("Pending")})})},
    {0},
};
/* clang-format on */

static void set_defaults(json *set) {
    apply_default_table(json_get(set, "spec"), spec_defaults);
}

static void prepare(operation *op, json *set, const json *old) {
    workload_prepare(op, set, old);
    /* The feature is off by default. */
    json_remove(json_at(set, "spec.updateStrategy.rollingUpdate"), "maxUnavailable");
}

static void check_strategy(causes *found, const field_path *path, const json *strategy) {
    const json *rolling = json_get(strategy, "rollingUpdate");
    if (text_at_is(strategy, "type", "RollingUpdate"))
        check_not_negative(found, PATH_FIELD(path, "rollingUpdate"), rolling, "partition");
    else if (!text_at_is(strategy, "type", "OnDelete"))
        cause_invalid(found, path, strategy, "must be 'RollingUpdate' or 'OnDelete'");
    else if (rolling)
        refuse_member(found, path, strategy, "rollingUpdate", "needs the type RollingUpdate");
}

static void check_claim_template(causes *found, const field_path *path, const json *claim) {
    check_member(found, path, claim, "spec", check_claim_spec);
}

/* The controller gives each pod its host name, and a volume for each claim template. */
static json *template_with_claims(arena *arena, const json *spec) {
    json *template = json_clone(arena, json_get(spec, "template"));
    json *pod_spec = json_get(template, "spec");
    json *volumes = json_new_array(arena);
    hash_map claimed = {0};
    JSON_EACH_ITEM(claim, json_get(spec, "volumeClaimTemplates")) {
        const char *name = json_text_at(claim, "metadata.name");
        if (!was_seen(&claimed, name))
            json_append(volumes,
                        json_build(arena, "{name: %s, persistentVolumeClaim: {claimName: %s}}",
                                   name, name));
    }
    JSON_EACH_ITEM(volume, json_get(pod_spec, "volumes")) {
        if (!hash_map_get(&claimed, json_text_at(volume, "name")))
            json_append(volumes, volume);
    }
    hash_map_free(&claimed);
    json_set(pod_spec, "volumes", volumes);
    json_remove(pod_spec, "hostname");
    json_remove(pod_spec, "subdomain");
    return template;
}

static void check_update(causes *found, const json *spec, const json *old) {
    EACH_TEXT(key,
              TEXT_LIST("podManagementPolicy", "selector", "serviceName", "volumeClaimTemplates")) {
        if (!json_equals(json_get(spec, *key), json_get(old, *key))) {
            cause_forbidden(
                found, SPEC_PATH,
                "updates to statefulset spec for fields other than 'replicas', 'ordinals', "
                "'template', 'updateStrategy', 'revisionHistoryLimit', "
                "'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden");
            return;
        }
    }
}

static void validate(causes *found, operation *op, const json *set, const json *old) {
    if (!needs_spec_check(found, op, set, old))
        return;
    const json *spec = json_get(set, "spec");
    check_replicated_spec(found, spec, template_with_claims(found->arena, spec));
    check_member(found, SPEC_PATH, spec, "updateStrategy", check_strategy);
    check_not_negative(found, PATH_FIELD(SPEC_PATH, "ordinals"), json_get(spec, "ordinals"),
                       "start");
    if (!text_is_one_of(json_text_at(spec, "podManagementPolicy"),
                        TEXT_LIST("OrderedReady", "Parallel")))
        refuse_member(found, SPEC_PATH, spec, "podManagementPolicy",
                      "must be 'OrderedReady' or 'Parallel'");
    static const char retention[] = "persistentVolumeClaimRetentionPolicy";
    EACH_TEXT(key, TEXT_LIST("whenDeleted", "whenScaled"))
        check_choice(found, PATH_FIELD(SPEC_PATH, retention), json_get(spec, retention), *key,
                     TEXT_LIST("Retain", "Delete"));

    if (old) {
        check_update(found, spec, json_get(old, "spec"));
    } else {
        check_items(found, SPEC_PATH, spec, "volumeClaimTemplates", check_claim_template);
        if (*json_text_at(spec, "serviceName"))
            check_member_name(found, SPEC_PATH, spec, "serviceName", name_check_dns_label);
    }
    warn_about_workload(found, op, set, false);
    if (!found->list && json_integer_at(spec, "revisionHistoryLimit", 0) < 0)
        operation_warn(op, "spec.revisionHistoryLimit: a negative value keeps every revision");
}

static void fill_row(json *cells, const json *set, const resource *self) {
    (void)self;
    cell_name(cells, set);
    cell_ready_replicas(cells, set);
    cell_age(cells, set);
    cell_containers(cells, json_at(set, "spec.template"));
}

const kind_rules stateful_set_rules = {
    .group = "apps",
    .kind = "StatefulSet",
    .check_name = name_check_dns_label,
    .generation = TEXT_LIST("spec"),
    .scale = &(const scale_paths){"spec.replicas", "status.replicas", "spec.selector"},
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = validate,
    .columns = (const table_column[]){NAME_COLUMN, {"Ready"}, AGE_COLUMN, CONTAINER_COLUMNS, {0}},
    .fill_row = fill_row,
};
