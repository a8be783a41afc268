/* Merging a configuration into an object, and taking fields out of one. */
#include "fields/shape.h"

/* A merge of two lists with keys. The configuration's items come out in its order, and an item
 * that only the live list has stays after the same neighbour, as far as that is possible. */
typedef struct list_merge {
    arena *arena;
    shape list;
    const json *live_index;
    const json *applied;
    const json *applied_index;
    const char **applied_steps;

    json *result;
    size_t next_applied;
    size_t next_shared; /* the first of the applied items to come that is live too */
} list_merge;

static const char *next_shared_step(list_merge *self) {
    if (self->next_shared < self->next_applied)
        self->next_shared = self->next_applied;
    for (; self->next_shared < json_count(self->applied); self->next_shared++) {
        if (json_get(self->live_index, self->applied_steps[self->next_shared]))
            return self->applied_steps[self->next_shared];
    }
    return NULL;
}

static void take_applied_item(list_merge *self) {
    json *live = json_get(self->live_index, self->applied_steps[self->next_applied]);
    if (json_is(live, JSON_ARRAY)) /* duplicates give way to the one applied */
        live = NULL;
    json_append(self->result, shape_merge(self->arena, shape_of_item(self->list), live,
                                          self->applied->items[self->next_applied++]));
}

static void take_live_item(list_merge *self, json *item) {
    const char *step = shape_item_step(self->arena, self->list, item);
    if (!json_get(self->applied_index, step)) {
        json_append(self->result, item);
        return;
    }

    const char *shared = next_shared_step(self);
    if (text_equal(shared, step)) {
        while (self->next_applied <= self->next_shared)
            take_applied_item(self);
    } else if (!shared && self->next_applied < json_count(self->applied)) {
        /* It is placed already. The reference lets one new item in for each such. */
        take_applied_item(self);
    }
}

static json *merge_lists(arena *arena, shape shape, const json *live, const json *applied) {
    list_merge self = {
        .arena = arena,
        .list = shape,
        .live_index = shape_index_items(arena, shape, live),
        .applied = applied,
        .applied_index = shape_index_items(arena, shape, applied),
        .applied_steps = arena_zeroed(arena, json_count(applied) + 1, sizeof(const char *)),
        .result = json_new_array(arena),
    };
    JSON_EACH_ITEM(item, applied)
        self.applied_steps[item_index] = shape_item_step(arena, shape, item);

    JSON_EACH_ITEM(item, live)
        take_live_item(&self, item);
    while (self.next_applied < json_count(applied))
        take_applied_item(&self);
    return self.result;
}

json *shape_merge(arena *arena, shape shape, json *live, json *configuration) {
    if (!configuration)
        return live;
    bool merges = shape_has_parts(shape, live) &&
                  (configuration->type == live->type || configuration->type == JSON_NULL);
    if (!merges || (shape.depth < DEEPEST_SHORTCUT && json_equals(live, configuration)))
        return configuration;
    if (shape.kind == SHAPE_LIST)
        return merge_lists(arena, shape, live, configuration);

    json *merged = json_new_object(arena);
    for (json_pairs pair = json_pairs_of(live, configuration); json_pairs_next(&pair);)
        json_append_member(merged, pair.key,
                           shape_merge(arena, shape_of_pair(shape, &pair), pair.left, pair.right));
    return merged;
}

/* NULL if the part goes altogether. */
static json *remove_from_part(arena *arena, shape shape, json *part, field_set *unwanted) {
    return field_set_has_self(unwanted) ? NULL : shape_remove(arena, shape, part, unwanted);
}

json *shape_remove(arena *arena, shape shape, json *value, field_set *unwanted) {
    if (!unwanted || (value->type != JSON_OBJECT && value->type != JSON_ARRAY))
        return value;

    json *rest = NULL;
    if (shape.kind == SHAPE_LIST) {
        rest = json_new_array(arena);
        JSON_EACH_ITEM(item, value) {
            field_set *below = field_set_child(unwanted, shape_item_step(arena, shape, item));
            json_append(rest, remove_from_part(arena, shape_of_item(shape), item, below));
        }
    } else if (shape.kind == SHAPE_OBJECT) {
        rest = json_new_object(arena);
        JSON_EACH_MEMBER(member, value) {
            field_set *below = field_set_child(unwanted, field_set_step(arena, member->key));
            json *kept = remove_from_part(arena, shape_of_member(shape, json_member_key(member)),
                                          member->value, below);
            if (kept)
                json_append_member(rest, member->key, kept);
        }
    }
    return json_count(rest) > 0 ? rest : json_new_null(arena);
}
