#include "support.h"

enum {
    ONE_IN_BYTEWISE = 4,
    ONE_IN_ENCODED = 4,
    TEXT_ROOM = 64,
};

typedef struct mutator {
    arena arena;
    uint64_t random;
    json *values; /* every value of the tree */
    json *parents;
} mutator;

static void collect(mutator *self, json *value) {
    json_append(self->values, value);
    if (json_count(value) > 0)
        json_append(self->parents, value);
    JSON_EACH_ITEM(item, value)
        collect(self, item);
    JSON_EACH_MEMBER(member, value)
        collect(self, member->value);
}

static size_t any_index(mutator *self, const json *parent) {
    return next_random(&self->random, json_count(parent));
}

static json *any_item(mutator *self, const json *array) {
    return json_item(array, any_index(self, array));
}

static json *changed_text(mutator *self, const char *text) {
    char room[TEXT_ROOM];
    size_t length = strnlen(text, sizeof room);
    memcpy(room, text, length);
    length = LLVMFuzzerMutate((uint8_t *)room, length, sizeof room);
    return json_new_text_from_bytes(&self->arena, (bytes){room, length});
}

static json *replacement(mutator *self, const json *old) {
    static const char odd_values[] =
        "[null, true, 0, -1, 1.5, 2147483648, -9223372036854775808, '', {}, [], [{}], [null]]";
    if (next_random(&self->random, 3) == 0)
        return any_item(self, json_build(&self->arena, odd_values));
    if (json_is(old, JSON_STRING) && next_random(&self->random, 2) == 0)
        return changed_text(self, old->text);
    return json_clone(&self->arena, any_item(self, self->values));
}

static void change_array(mutator *self, json *array) {
    size_t index = any_index(self, array);
    json *item = json_clone(&self->arena, json_item(array, index));
    uint64_t choice = next_random(&self->random, 4);
    if (choice == 0)
        json_remove_item(array, index);
    else if (choice == 1)
        array->items[index] = replacement(self, item);
    else if (choice == 2)
        json_append(array, json_remove_item(array, index));
    else
        json_append(array, item);
}

static void change_object(mutator *self, json *object) {
    json_member member = *json_member_at(object, any_index(self, object));
    uint64_t choice = next_random(&self->random, 4);
    if (choice == 0)
        json_remove(object, member.key);
    else if (choice == 1)
        json_set(any_item(self, self->values), member.key, json_clone(&self->arena, member.value));
    else
        json_set(object, member.key, replacement(self, member.value));
}

static void change_tree(mutator *self, json *tree) {
    self->values = json_new_array(&self->arena);
    self->parents = json_new_array(&self->arena);
    collect(self, tree);
    json *parent = any_item(self, self->parents);
    if (json_is(parent, JSON_ARRAY))
        change_array(self, parent);
    else
        change_object(self, parent);
}

size_t mutate_tree(uint8_t *data, size_t size, size_t room, uint64_t seed, tree_encoder *encode) {
    mutator self = {.random = seed};
    buffer changed = {0};
    json *tree = parsed(&self.arena, (bytes){(const char *)data, size});
    if (json_count(tree) > 0 && next_random(&self.random, ONE_IN_BYTEWISE) > 0) {
        change_tree(&self, tree);
        if (encode && next_random(&self.random, ONE_IN_ENCODED) == 0)
            encode(&changed, tree);
        else
            json_write(&changed, tree);
    }
    bool fits = changed.length > 0 && changed.length <= room;
    if (fits)
        memcpy(data, changed.data, changed.length);
    size = fits ? changed.length : LLVMFuzzerMutate(data, size, room);
    buffer_free(&changed);
    arena_free(&self.arena);
    return size;
}
