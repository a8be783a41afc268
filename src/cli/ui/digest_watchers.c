#include "digest.h"

#include "../insight/insight_client.h"

#include <stdlib.h>

enum {
    MOST_ENTRIES = 100
};

/* The worst come first, then those who have been sent anything, then the newest. */
static int compare_entries(const void *first, const void *second) {
    const json *a = *(const json *const *)first;
    const json *b = *(const json *const *)second;
    EACH_TEXT(key, TEXT_LIST("behindMicroseconds", "behindEvents", "requests")) {
        if (json_integer_at(a, *key, 0) != json_integer_at(b, *key, 0))
            return json_integer_at(a, *key, 0) > json_integer_at(b, *key, 0) ? -1 : 1;
    }
    bool is_busy = json_integer_at(a, "sent", 0) > 0;
    if (is_busy != (json_integer_at(b, "sent", 0) > 0))
        return is_busy ? -1 : 1;
    return json_integer_at(a, "id", 0) > json_integer_at(b, "id", 0) ? -1 : 1;
}

static json *worst_of(arena *arena, json *entries, const char *own_address) {
    if (json_count(entries) > 1)
        qsort(entries->items, json_count(entries), sizeof *entries->items, compare_entries);
    json *worst = json_new_array(arena);
    for (size_t i = 0; i < json_count(entries) && i < MOST_ENTRIES; i++) {
        json *entry = json_append(worst, json_item(entries, i));
        json_set_text(entry, "agent", insight_short_agent(arena, json_text_at(entry, "userAgent")));
        json_remove(entry, "userAgent");
        json_set_text(entry, "resource", insight_resource_name(arena, entry));
        json_set_boolean(entry, "own", text_equal(json_text_at(entry, "address"), own_address));
    }
    return worst;
}

json *ui_digest_watchers(arena *arena, const json *answer, const char *own_address) {
    json *watchers = json_get(answer, "watchers");
    json *repeaters = json_get(answer, "repeaters");
    int behind = 0;
    JSON_EACH_ITEM(entry, watchers)
        behind += !text_equal(json_text_at(entry, "state"), "current");
    return json_build(arena,
                      "{behind: %d, repeaterCount: %d, repeaters: %j, revision: %j,"
                      " watcherCount: %d, watchers: %j}",
                      behind, (int)json_count(repeaters), worst_of(arena, repeaters, own_address),
                      json_get(answer, "revision"), (int)json_count(watchers),
                      worst_of(arena, watchers, own_address));
}
