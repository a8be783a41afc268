#include "json/fold.h"

#include "json/internal.h"

json *json_new_folded(arena *arena, bytes text) {
    const char *copy = arena_copy(arena, text.data, text.length);
    json *folded = copy ? json_new(arena, JSON_FOLDED) : NULL;
    if (folded) {
        folded->text = copy;
        folded->length = (uint32_t)text.length;
    }
    return folded;
}

json *json_unfold(const json *value) {
    json *self = (json *)value;
    JSON_EACH_ITEM(item, self)
        json_unfold(item);
    JSON_EACH_MEMBER(member, self)
        json_unfold(member->value);
    if (!json_is(self, JSON_FOLDED))
        return self;

    json *object = NULL;
    lw_error_free(json_parse(&object, self->arena, (bytes){self->text, self->length}));
    *self = object ? *object : (json){.type = JSON_OBJECT, .arena = self->arena};
    return self;
}

static bool is_written_as(const json *value, const json *folded) {
    buffer text = {0};
    buffer_reserve(&text, folded->length);
    json_write(&text, value);
    bool is_same = bytes_equal(buffer_bytes(&text), (bytes){folded->text, folded->length});
    buffer_free(&text);
    return is_same;
}

/* Texts that differ may still mean the same, if another writer chose the escapes. */
bool json_equals_folded(const json *value, const json *folded) {
    if (value->type != JSON_OBJECT && value->type != JSON_FOLDED)
        return false;
    return is_written_as(value, folded) || json_equals(json_unfold(value), json_unfold(folded));
}
