/* A list must be the timeline at its version. A consistent read must also be no older than
 * anything that any client knew when it began. */
#include "internal.h"

#include <inttypes.h>

static bool was_deleted_before(const change *shown, int64_t time) {
    return shown->deletion && shown->deletion->call.ended < time;
}

static void begin_list_evidence(checker *self, const observed_list *list) {
    evidence_of(self, list->pages > 1 ? PROMISE_PAGES : PROMISE_LISTS);
    evidence_list(self, list);
}

static bool check_item(checker *self, const observed_list *list, const object_state *item,
                       bool is_repeated) {
    const change *due = timeline_at(self, item->key, list->version);
    const char *fault = is_repeated                          ? ", and holds that object twice"
                        : item->version > list->version      ? ", which is later"
                        : !scope_includes(list->scope, item) ? ", which the selector excludes"
                        : due->version != item->version      ? ", although"
                                                             : NULL;
    if (fault) {
        begin_list_evidence(self, list);
        evidence_fact(self, "it holds " KEY_PREFIX "%d at version %" PRId64 "%s", item->key,
                      item->version, fault);
        return due && due->version > item->version && evidence_change(self, due);
    }
    if (list->freshness != FRESH_CONSISTENT || !was_deleted_before(due, list->call.began))
        return true;
    evidence_of(self, PROMISE_FRESH);
    evidence_write(self, due->deletion);
    evidence_list(self, list);
    return evidence_fact(self, "it still holds that object");
}

static bool check_absence(checker *self, const observed_list *list, int key) {
    const change *due = timeline_at(self, key, list->version);
    if (!due || due->seen.is_deletion || !scope_includes(list->scope, due->seen.state) ||
        timeline_may_vanish(due, list->scope, list->call.ended))
        return true;
    begin_list_evidence(self, list);
    evidence_fact(self, "it lacks " KEY_PREFIX "%d, although", key);
    return evidence_change(self, due);
}

static bool check_version(checker *self, const observed_list *list) {
    if (list->other_version) {
        begin_list_evidence(self, list);
        return evidence_fact(self, "a later page had version %" PRId64, list->other_version);
    }
    if ((list->freshness == FRESH_EXACT && list->version != list->asked_version) ||
        (list->freshness == FRESH_NOT_OLDER && list->version < list->asked_version)) {
        evidence_of(self, PROMISE_LISTS);
        return evidence_list(self, list);
    }
    const change *known = timeline_known_before(self, list->call.began);
    if (list->freshness != FRESH_CONSISTENT || !known || known->version <= list->version)
        return true;
    evidence_of(self, PROMISE_FRESH);
    evidence_change(self, known);
    return evidence_list(self, list);
}

static bool check_list(checker *self, const observed_list *list) {
    if (!check_version(self, list))
        return false;
    bool is_listed[KEY_COUNT] = {0};
    ARRAY_EACH(const object_state, item, list->items) {
        if (!check_item(self, list, item, is_listed[item->key]))
            return false;
        is_listed[item->key] = true;
    }
    for (int key = 0; key < KEY_COUNT; key++) {
        if (!is_listed[key] && !check_absence(self, list, key))
            return false;
    }
    return true;
}

/* Whether the object may have been absent at some moment from `least` to the end of the get. */
static bool may_be_absent(const change *least, const observed_get *get) {
    if (!least || least->seen.is_deletion)
        return true;
    for (const change *each = least; each; each = each->next) {
        if (each->deletable_at <= get->call.ended)
            return true;
        if (each->seen.is_deletion || each->write->call.began > get->call.ended)
            break;
    }
    return false;
}

static bool check_get(checker *self, const observed_get *get) {
    const change *known = timeline_known_before(self, get->call.began);
    const change *least = known ? timeline_at(self, get->state.key, known->version) : NULL;
    const change *shown = timeline_at(self, get->state.key, get->state.version);
    if (get->is_found && was_deleted_before(shown, get->call.began)) {
        evidence_of(self, PROMISE_FRESH);
        evidence_write(self, shown->deletion);
        return evidence_get(self, get);
    }
    if (!least || (get->is_found ? least->version <= shown->version : may_be_absent(least, get)))
        return true;

    evidence_of(self, least->is_confirmed ? PROMISE_FRESH : PROMISE_DURABLE);
    evidence_change(self, least);
    if (least->known_at >= get->call.began)
        evidence_change(self, least->earliest);
    return evidence_get(self, get);
}

bool verify_reads(checker *self) {
    ARRAY_EACH(const observed_get, get, self->observed->gets) {
        if (!check_get(self, get))
            return false;
    }
    ARRAY_EACH(const observed_list, list, self->observed->lists) {
        if (!check_list(self, list))
            return false;
    }
    return true;
}
