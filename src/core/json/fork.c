#include "json/fork.h"

#include "json/internal.h"

static json *fork_container(arena *arena, const json *container);

static inline json *fork_value(arena *arena, const json *value) {
    if (value->arena != arena)
        return json_clone(arena, value);
    bool is_container = value->type == JSON_ARRAY || value->type == JSON_OBJECT;
    return is_container ? fork_container(arena, value) : (json *)value;
}

static bool fork_items(arena *arena, json **copies, json *const *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        copies[i] = fork_value(arena, items[i]);
        if (!copies[i])
            return false;
    }
    return true;
}

static bool fork_members(arena *arena, json_member *copies, const json_member *members,
                         size_t count) {
    for (size_t i = 0; i < count; i++) {
        copies[i] = members[i];
        copies[i].value = fork_value(arena, members[i].value);
        if (!copies[i].value)
            return false;
    }
    return true;
}

/* The copy's items or members follow it in one piece. */
static json *fork_container(arena *arena, const json *container) {
    bool is_array = container->type == JSON_ARRAY;
    uint32_t count = container->length;
    json *copy = arena_alloc(arena, sizeof *copy +
                                        count * (is_array ? sizeof(json *) : sizeof(json_member)));
    if (!copy)
        return NULL;
    *copy = (json){container->type, count, count, .items = (void *)(copy + 1), .arena = arena};
    bool is_whole = is_array ? fork_items(arena, copy->items, container->items, count)
                             : fork_members(arena, copy->members, container->members, count);
    return is_whole ? copy : NULL;
}

json *json_fork(arena *arena, const json *value) {
    return value ? fork_value(arena, value) : NULL;
}
