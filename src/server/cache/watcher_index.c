#include "alloc.h"
#include "cache/watcher_internal.h"

#define FIELD_NODE "spec.nodeName"

typedef struct watcher_group {
    list idle;
    size_t members;
    watcher_grouping grouping;
    char *value;
} watcher_group;

static bool extracts_node(const collection_spec *spec) {
    for (size_t i = 0; i < spec->field_count; i++) {
        if (text_equal(spec->fields[i].name, FIELD_NODE))
            return true;
    }
    return false;
}

/* The narrowest that the filter allows. Appends the value that a record must have in it. */
static watcher_grouping choose_grouping(buffer *value, const watcher *member) {
    const filter *filter = member->filter;
    const char *name = selector_required_value(&filter->fields, FIELD_NAME);
    const char *node = extracts_node(&member->source->spec)
                           ? selector_required_value(&filter->fields, FIELD_NODE)
                           : NULL;
    const char *namespace = filter_namespace(filter);
    if (name && namespace) {
        buffer_printf(value, "%s/%s", namespace, name);
        return GROUP_BY_KEY;
    }
    if (name || node) {
        buffer_append_text(value, name ? name : node);
        return name ? GROUP_BY_NAME : GROUP_BY_NODE;
    }
    buffer_append_text(value, namespace ? namespace : "");
    return namespace ? GROUP_BY_NAMESPACE : GROUP_OF_THE_REST;
}

static const char *value_in_grouping(const record *subject, watcher_grouping grouping) {
    switch (grouping) {
    case GROUP_BY_KEY:
        return record_key(subject);
    case GROUP_BY_NAME:
        return record_name(subject);
    case GROUP_BY_NODE:
        return record_field(subject, FIELD_NODE);
    case GROUP_BY_NAMESPACE:
        return record_namespace(subject);
    default:
        return "";
    }
}

void watcher_index_add(watcher_index *self, watcher *member) {
    buffer value = {0};
    watcher_grouping grouping = choose_grouping(&value, member);
    watcher_group *group = hash_map_get(&self->groups[grouping], buffer_text(&value));
    if (!group) {
        group = ALLOC(watcher_group);
        group->grouping = grouping;
        group->value = alloc_string(buffer_text(&value));
        list_init(&group->idle);
        hash_map_put(&self->groups[grouping], group->value, group);
    }
    group->members++;
    self->count++;
    member->group = group;
    buffer_free(&value);
}

void watcher_index_remove(watcher_index *self, watcher *member) {
    watcher_group *group = member->group;
    self->count--;
    if (--group->members > 0)
        return;
    hash_map_remove(&self->groups[group->grouping], group->value);
    alloc_free(group->value);
    alloc_free(group);
}

void watcher_index_wait(watcher *member) {
    member->is_idle = true;
    list_append(&member->group->idle, &member->link);
}

static void wake(watcher *member, list *wakers) {
    member->is_idle = false;
    list_remove(&member->link);
    waker_add_woken(member, wakers);
}

static void wake_concerned(watcher_group *group, const ring_event *event, list *wakers) {
    LIST_EACH(link, &group->idle) {
        watcher *member = CONTAINER_OF(link, watcher, link);
        event_type type;
        if (!position_is_before(event->position, member->cursor) &&
            ring_event_concerns(event, member->filter, &type)) {
            member->cursor = event->position;
            wake(member, wakers);
        }
    }
}

static watcher_group *find_group(const watcher_index *self, watcher_grouping grouping,
                                 const record *subject) {
    const hash_map *groups = &self->groups[grouping];
    if (!subject || groups->count == 0)
        return NULL;
    return hash_map_get(groups, value_in_grouping(subject, grouping));
}

void watcher_index_wake(watcher_index *self, const ring_event *event, list *wakers) {
    for (watcher_grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
        watcher_group *left = find_group(self, grouping, event->before);
        watcher_group *entered = find_group(self, grouping, event->after);
        if (left)
            wake_concerned(left, event, wakers);
        if (entered && entered != left)
            wake_concerned(entered, event, wakers);
    }
}

void watcher_index_wake_all(watcher_index *self, position end, list *wakers) {
    for (watcher_grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
        HASH_MAP_EACH(entry, &self->groups[grouping]) {
            watcher_group *group = entry->value;
            LIST_EACH(link, &group->idle) {
                watcher *member = CONTAINER_OF(link, watcher, link);
                position_advance(&member->cursor, end);
                wake(member, wakers);
            }
        }
    }
}

void watcher_index_free(watcher_index *self) {
    for (watcher_grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
        hash_map_free(&self->groups[grouping]);
}
