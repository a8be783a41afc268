#include "json/fork.h"

#include "json/internal.h"

static json *fork_container(arena *arena, const json *container);

static inline json *fork_value(arena *arena, const json *value) {
    if (value->arena != arena)
        return json_clone(arena, value);
    bool is_container = value->type == JSON_ARRAY || value->type == JSON_OBJECT;
    return is_container ? fork_container(arena, value) : (json *)value;
}

static bool fork_items(json *copy, const json *array) {
    copy->items = arena_alloc(copy->arena, array->length * sizeof(json *));
    bool is_whole = copy->items != NULL;
    for (size_t i = 0; is_whole && i < array->length; i++) {
        copy->items[i] = fork_value(copy->arena, array->items[i]);
        is_whole = copy->items[i] != NULL;
    }
    return is_whole;
}

static bool fork_members(json *copy, const json *object) {
    copy->members = arena_alloc(copy->arena, object->length * sizeof(json_member));
    bool is_whole = copy->members != NULL;
    for (size_t i = 0; is_whole && i < object->length; i++) {
        const json_member *member = &object->members[i];
        copy->members[i] =
            json_member_of(json_member_key(member), fork_value(copy->arena, member->value));
        is_whole = copy->members[i].value != NULL;
    }
    return is_whole;
}

static json *fork_container(arena *arena, const json *container) {
    json *copy = json_new(arena, container->type);
    if (!copy || container->length == 0)
        return copy;
    copy->length = container->length;
    copy->capacity = container->length;
    bool is_whole =
        container->type == JSON_ARRAY ? fork_items(copy, container) : fork_members(copy, container);
    return is_whole ? copy : NULL;
}

json *json_fork(arena *arena, const json *value) {
    return value ? fork_value(arena, value) : NULL;
}
