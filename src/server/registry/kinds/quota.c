/* ResourceQuotas and LimitRanges, which are stored and limit nothing. */
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/parts.h"
#include "registry/kinds/unenforced.h"
#include "registry/metadata.h"

static void set_quota_defaults(json *quota) {
    EACH_TEXT(path, TEXT_LIST("spec.hard", "status.hard", "status.used"))
        round_resources(json_at(quota, *path));
}

static void validate_quota(causes *found, operation *op, const json *quota, const json *old) {
    (void)op;
    JSON_EACH_MEMBER(amount, json_at(quota, "spec.hard"))
        check_amount(found, PATH_KEY(PATH_FIELD(SPEC_PATH, "hard"), amount->key), amount);
    check_immutable(found, SPEC_PATH, json_get(quota, "spec"), json_get(old, "spec"), "scopes");
}

static void cell_usage(json *cells, const json *quota, bool of_limits) {
    json *parts = json_new_array(cells->arena);
    JSON_EACH_MEMBER(hard, json_at(quota, "status.hard")) {
        const json *used = json_get(json_at(quota, "status.used"), hard->key);
        if (text_starts_with(hard->key, "limits.") == of_limits)
            append_printf(parts, "%s: %s/%s", hard->key, used ? json_text(used) : "0",
                          json_text(hard->value));
    }
    cell_text(cells, joined_text(parts, ", "));
}

static void fill_quota_row(json *cells, const json *quota, const resource *self) {
    (void)self;
    cell_name(cells, quota);
    cell_usage(cells, quota, false);
    cell_usage(cells, quota, true);
    cell_age(cells, quota);
}

const kind_rules resource_quota_rules = {
    .group = "",
    .kind = "ResourceQuota",
    .set_defaults = set_quota_defaults,
    .admit = admit_unenforced,
    .validate = validate_quota,
    .returns_deleted = true,
    .columns = (const table_column[]){NAME_COLUMN, {"Request"}, {"Limit"}, AGE_COLUMN, {0}},
    .fill_row = fill_quota_row,
};

/* Of equal keys the last stays, so the amounts that were there win. */
static void inherit(json *limit, const char *heir, const char *from) {
    json *amounts = json_clone(limit->arena, json_get(limit, from));
    if (!amounts)
        return;
    JSON_EACH_MEMBER(own, json_get(limit, heir))
        json_append_member(amounts, own->key, own->value);
    json_sort_members(amounts);
    json_set(limit, heir, amounts);
}

static void set_range_defaults(json *range) {
    if (!json_has(range, "metadata.generateName") && !json_has(range, "metadata.name"))
        json_set_text(json_get(range, "metadata"), "name", new_uid(range->arena));
    JSON_EACH_ITEM(limit, json_at(range, "spec.limits")) {
        if (text_equal(json_text_at(limit, "type"), "Container")) {
            inherit(limit, "default", "max");
            inherit(limit, "defaultRequest", "default");
            inherit(limit, "defaultRequest", "min");
        }
        JSON_EACH_MEMBER(amounts, limit)
            round_resources(amounts->value);
    }
}

const kind_rules limit_range_rules = {
    .group = "",
    .kind = "LimitRange",
    .creates_on_update = true,
    .set_defaults = set_range_defaults,
    .admit = admit_unenforced,
};
