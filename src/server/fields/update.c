/* managedFields on creates, updates and patches: every write but an apply. */
#include "fields/change.h"

#include "json/pairs.h"

static bool asks_for_reset(const json *entries) {
    return json_is(entries, JSON_ARRAY) &&
           (entries->length == 0 || (entries->length == 1 && json_count(entries->items[0]) == 0));
}

void managed_fields_record_update(const field_manager *manager, const json *live, json *object) {
    arena *arena = object->arena;
    json *metadata = json_ensure_object(object, "metadata");
    const json *stored = json_at(live, "metadata.managedFields");
    const json *sent = json_remove(metadata, "managedFields");
    if (!text_is_empty(manager->subresource) || json_is_absent(sent) || json_equals(sent, stored))
        sent = NULL;

    owners all;
    if (asks_for_reset(sent))
        all = owners_read(arena, NULL);
    else if (!sent || !owners_read_untrusted(&all, arena, sent))
        all = owners_read(arena, stored);
    /* Once cleared, they stay so until someone applies. */
    if (all.count == 0 && json_has(live, "metadata.uid"))
        return;

    change update = change_of(arena, manager, without_managed_fields(arena, live), object);
    if (update.here.failed)
        return;
    if (sent || manager_schema_may_change(manager))
        change_fit_owners(&update, &all);
    change_record_update(&update, &all);
    json_set(metadata, "managedFields", owners_write(&all));
}

void managed_fields_unfold(const json *object) {
    json_unfold(json_at(object, "metadata.managedFields"));
}

static bool equal_but_for(const json *a, const json *b, const char *key) {
    for (json_pairs pair = json_pairs_of(a, b); json_pairs_next(&pair);) {
        if (!text_equal(pair.key, key) && !json_equals(pair.left, pair.right))
            return false;
    }
    return true;
}

void managed_fields_keep_times(const json *live, json *object) {
    const json *live_metadata = json_get(live, "metadata");
    json *metadata = json_get(object, "metadata");
    json *stored = json_get(live_metadata, "managedFields");
    const json *entries = json_get(metadata, "managedFields");
    if (json_count(entries) != json_count(stored) ||
        !equal_but_for(live_metadata, metadata, "managedFields") ||
        !equal_but_for(live, object, "metadata"))
        return;
    JSON_EACH_ITEM(entry, entries) {
        if (!equal_but_for(json_item(stored, entry_index), entry, "time"))
            return;
    }
    json_set(metadata, "managedFields", stored);
}
