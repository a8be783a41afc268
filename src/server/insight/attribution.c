/* Times in managedFields are whole seconds, so the latest entry is often not the writer's. But
 * whoever changes a value comes to own it, and that tells them apart. */
#include "insight/attribution.h"

static bool has_members_of(const json *item, const json *keys) {
    JSON_EACH_MEMBER(key, keys) {
        if (!json_equals(json_get(item, key->key), key->value))
            return false;
    }
    return true;
}

/* What a step of FieldsV1 leads to: f:NAME, k:{KEYS} or v:VALUE. */
static const json *follow(const json *value, const char *step) {
    if (text_starts_with(step, "f:"))
        return json_get(value, step + 2);
    if (!text_starts_with(step, "k:") && !text_starts_with(step, "v:"))
        return NULL;

    arena scratch = {0};
    json *wanted = NULL;
    const json *found = NULL;
    lw_error_free(json_parse(&wanted, &scratch, bytes_of(step + 2)));
    JSON_EACH_ITEM(item, value) {
        if (*step == 'k' ? has_members_of(item, wanted) : json_equals(item, wanted))
            found = item;
    }
    arena_free(&scratch);
    return found;
}

static bool owns_change(const json *fields, const json *before, const json *after) {
    if (!after || json_equals(before, after))
        return false;
    /* To own a container may mean no more than to have made it. */
    if (json_count(fields) == 0)
        return !before || !(json_is(after, JSON_OBJECT) || json_is(after, JSON_ARRAY));
    JSON_EACH_MEMBER(step, fields) {
        if (owns_change(step->value, follow(before, step->key), follow(after, step->key)))
            return true;
    }
    return false;
}

/* An entry that only lost fields to the writer keeps its time. */
static bool was_renewed(const json *entry, const json *earlier_entries) {
    JSON_EACH_ITEM(earlier, earlier_entries) {
        bool is_same = true;
        EACH_TEXT(key, TEXT_LIST("manager", "operation", "subresource", "time"))
            is_same = is_same && json_equals(json_get(entry, *key), json_get(earlier, *key));
        if (is_same)
            return false;
    }
    return true;
}

const json *attribution_find_entry(const json *before, const json *after) {
    const json *latest = NULL;
    JSON_EACH_ITEM(entry, json_at(after, "metadata.managedFields")) {
        bool is_suspect = was_renewed(entry, json_at(before, "metadata.managedFields")) ||
                          owns_change(json_get(entry, "fieldsV1"), before, after);
        if (is_suspect && strcmp(json_text_at(entry, "time"), json_text_at(latest, "time")) >= 0)
            latest = entry;
    }
    return latest;
}
