#include "fields/field_set.h"

#include "json/pairs.h"

void field_set_add(field_set_builder *self, const char *step, field_set *child) {
    if (!child)
        return;
    /* The first slot is kept for ".", which sorts before every step. */
    if (!self->members)
        self->members = arena_alloc(self->arena, (self->most_children + 1) * sizeof(json_member));
    self->members[++self->count] = json_member_of(json_key_of(step), (json *)child);
}

field_set *field_set_finish(field_set_builder *self, bool has_self) {
    if (self->count == 0)
        return has_self ? json_new_object(self->arena) : NULL;

    json *node = json_new_object(self->arena);
    node->members = self->members + 1;
    node->length = (uint32_t)self->count;
    if (has_self) {
        *--node->members =
            json_member_of(json_key_of(FIELD_SET_SELF), json_new_object(self->arena));
        node->length++;
    }
    node->capacity = node->length;
    return node;
}

static const char *step_to(arena *arena, const char *name, size_t length) {
    char *step = arena_alloc(arena, STEP_PREFIX_LENGTH + length + 1);
    step[0] = 'f';
    step[1] = ':';
    memcpy(step + STEP_PREFIX_LENGTH, name, length);
    step[STEP_PREFIX_LENGTH + length] = '\0';
    return step;
}

const char *field_set_step(arena *arena, const char *name) {
    return step_to(arena, name, strlen(name));
}

const char *field_set_step_name(const char *step) {
    return step[0] == 'f' && step[1] == ':' ? step + STEP_PREFIX_LENGTH : NULL;
}

/* Returns the first step of *path and moves past it; after the last, *path is NULL. */
static const char *take_step(arena *arena, const char **path) {
    const char *name = *path;
    size_t length = strcspn(name, ".");
    *path = name[length] ? name + length + 1 : NULL;
    return step_to(arena, name, length);
}

field_set *field_set_of_path(arena *arena, const char *path) {
    field_set_builder node = {.arena = arena, .most_children = 1};
    if (!path)
        return field_set_finish(&node, true);
    const char *step = take_step(arena, &path);
    field_set_add(&node, step, field_set_of_path(arena, path));
    return field_set_finish(&node, false);
}

bool field_set_has_path(arena *arena, field_set *set, const char *path) {
    while (path)
        set = field_set_child(set, take_step(arena, &path));
    return field_set_has_self(set);
}

field_set *field_set_without_path(arena *arena, field_set *set, const char *path) {
    if (!set || !path)
        return NULL;
    field_set *before = field_set_child(set, take_step(arena, &path));
    field_set *after = field_set_without_path(arena, before, path);
    if (after == before)
        return set;

    field_set_builder node = {.arena = arena, .most_children = field_set_size(set)};
    FIELD_SET_EACH_CHILD(child, set)
    field_set_add(&node, child->key, child->value == before ? after : child->value);
    return field_set_finish(&node, field_set_has_self(set));
}

field_set *field_set_union(arena *arena, field_set *a, field_set *b) {
    if (!a || !b)
        return a ? a : b;
    field_set_builder node = {.arena = arena,
                              .most_children = field_set_size(a) + field_set_size(b)};
    for (json_pairs pair = json_pairs_of(field_set_open(a), field_set_open(b));
         json_pairs_next(&pair);) {
        if (strcmp(pair.key, FIELD_SET_SELF) != 0)
            field_set_add(&node, pair.key, field_set_union(arena, pair.left, pair.right));
    }
    return field_set_finish(&node, field_set_has_self(a) || field_set_has_self(b));
}

/* By halves, since adding one set at a time would be quadratic. */
field_set *field_set_union_all(arena *arena, field_set *const *sets, size_t count) {
    if (count <= 1)
        return count == 1 ? sets[0] : NULL;
    size_t half = count / 2;
    return field_set_union(arena, field_set_union_all(arena, sets, half),
                           field_set_union_all(arena, sets + half, count - half));
}

field_set *field_set_intersection(arena *arena, field_set *a, field_set *b) {
    if (!a || !b)
        return NULL;
    field_set_builder node = {.arena = arena, .most_children = field_set_size(a)};
    FIELD_SET_EACH_CHILD(child, a)
    field_set_add(&node, child->key,
                  field_set_intersection(arena, child->value, field_set_child(b, child->key)));
    return field_set_finish(&node, field_set_has_self(a) && field_set_has_self(b));
}

field_set *field_set_difference(arena *arena, field_set *a, field_set *b) {
    if (!a || !b)
        return a;
    field_set_builder node = {.arena = arena, .most_children = field_set_size(a)};
    FIELD_SET_EACH_CHILD(child, a)
    field_set_add(&node, child->key,
                  field_set_difference(arena, child->value, field_set_child(b, child->key)));
    return field_set_finish(&node, field_set_has_self(a) && !field_set_has_self(b));
}
