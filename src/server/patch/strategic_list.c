/* Strategic merge patch: lists that merge.
 *
 * The items that a patch names come out in its order, and the others in theirs. Between the two
 * runs the stored order decides, and an item that was not stored goes first. So merging
 * [d, c] into [a, b, c] gives [d, a, b, c]. */
#include "patch/internal.h"

#include <stdlib.h>

enum {
    NOWHERE = -1
};

/* One list field being merged. */
typedef struct list_merge {
    arena *arena;
    const char *name;
    const char *merge_key; /* NULL if the items are scalars, and stand for themselves */
} list_merge;

typedef struct ranked_item {
    json *item;
    int64_t rank;     /* within its run */
    int64_t stored;   /* where it was, or NOWHERE */
    int64_t position; /* breaks ties */
} ranked_item;

static list_merge list_merge_of(const strategic_merge *merge, const schema_field *field) {
    return (list_merge){merge->arena, field->name, field->merge_key};
}

static const json *identity_of(const list_merge *self, const json *item) {
    return self->merge_key ? json_get(item, self->merge_key) : item;
}

/* No string holds the byte FF, so 80 and "80" get different keys. */
static const char *key_of(const list_merge *self, const json *item) {
    const json *identity = identity_of(self, item);
    if (json_is(identity, JSON_STRING))
        return identity->text;
    return arena_printf(self->arena, "\xff%s", json_to_text(self->arena, identity));
}

/* An object from each key to where it first is in `list`. */
static json *index_list(const list_merge *self, const json *list) {
    json *index = json_new_object(self->arena);
    for (size_t i = json_count(list); i-- > 0;)
        json_append_member(index, key_of(self, list->items[i]),
                           json_new_integer(self->arena, (int64_t)i));
    json_sort_members(index);
    return index;
}

static int64_t position_in(const json *index, const char *key) {
    const json *position = json_get(index, key);
    return position ? position->integer : NOWHERE;
}

static json *without_items(const list_merge *self, const json *list, const json *unwanted) {
    const json *index = index_list(self, unwanted);
    json *rest = json_new_array(self->arena);
    JSON_EACH_ITEM(item, list) {
        if (position_in(index, key_of(self, item)) == NOWHERE)
            json_append(rest, item);
    }
    return rest;
}

/* The first item of either list, after checking that all are of its type. */
static lw_error *check_types(const json **first, const list_merge *self, const json *list,
                             const json *patch) {
    *first = json_item(json_count(list) > 0 ? list : patch, 0);
    if (json_is(*first, JSON_ARRAY))
        return error_with_details(error_with_code(HTTP_UNPROCESSABLE, LW_ERROR_INVALID,
                                                  "cannot merge %s, a list of lists", self->name),
                                  json_new_object(self->arena));
    JSON_EACH_ITEM(item, patch) {
        if (item->type != (*first)->type || item->type == JSON_NULL)
            return strategic_fault("cannot merge %s into the list %s", json_type_name(item),
                                   self->name);
    }
    if (json_is(*first, JSON_OBJECT) && !self->merge_key)
        return strategic_fault("cannot merge the list %s, which has no merge key", self->name);
    return NULL;
}

static lw_error *check_keys(const list_merge *self, const json *list) {
    JSON_EACH_ITEM(item, list) {
        if (!identity_of(self, item))
            return strategic_fault("an item of %s does not contain declared merge key: %s",
                                   self->name, self->merge_key);
    }
    return NULL;
}

static int compare_ranks(const void *left, const void *right) {
    const ranked_item *a = left;
    const ranked_item *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

/* Puts `list` in the order that the opening comment describes. */
static void arrange(const list_merge *self, json *list, const json *wanted, const json *stored) {
    const json *wanted_index = index_list(self, wanted);
    const json *stored_index = index_list(self, stored);
    ranked_item *named = arena_zeroed(self->arena, json_count(list) + 1, sizeof *named);
    ranked_item *others = arena_zeroed(self->arena, json_count(list) + 1, sizeof *others);
    size_t named_count = 0;
    size_t other_count = 0;
    JSON_EACH_ITEM(item, list) {
        const char *key = key_of(self, item);
        int64_t rank = position_in(wanted_index, key);
        int64_t was = position_in(stored_index, key);
        if (rank != NOWHERE)
            named[named_count++] = (ranked_item){item, rank, was, (int64_t)item_index};
        else
            others[other_count++] = (ranked_item){item, was, was, (int64_t)item_index};
    }
    qsort(named, named_count, sizeof *named, compare_ranks);
    qsort(others, other_count, sizeof *others, compare_ranks);

    /* Each run ends with an empty entry. */
    for (size_t i = 0; i < json_count(list); i++) {
        bool is_earlier =
            others->item && others->stored != NOWHERE && others->stored < named->stored;
        list->items[i] = (!named->item || is_earlier ? others++ : named++)->item;
    }
}

/* Appends to `merged` those of `items` that are the first with their key. */
static void append_distinct(const list_merge *self, json *merged, const json *items) {
    const json *index = index_list(self, items);
    JSON_EACH_ITEM(item, items) {
        if (position_in(index, key_of(self, item)) == (int64_t)item_index)
            json_append(merged, item);
    }
}

static json *concatenate(arena *arena, const json *first, const json *second) {
    json *both = json_new_array(arena);
    JSON_EACH_ITEM(item, first)
        json_append(both, item);
    JSON_EACH_ITEM(item, second)
        json_append(both, item);
    return both;
}

/* Obeys the items of *patch that are directives, and leaves the others there. */
static lw_error *obey_directives(const list_merge *self, json **list, json **patch) {
    json *plain = json_new_array(self->arena);
    json *deletions = json_new_array(self->arena);
    bool replaces = false;
    JSON_EACH_ITEM(item, *patch) {
        const json *directive = json_get(item, PATCH_DIRECTIVE);
        if (!directive)
            json_append(plain, item);
        else if (text_equal(json_text(directive), "delete"))
            json_append(deletions, item);
        else if (text_equal(json_text(directive), "replace"))
            replaces = true;
        else
            return strategic_fault("$patch in a list must be \"replace\" or \"delete\"");
    }
    *list = replaces ? plain : without_items(self, *list, deletions);
    *patch = replaces ? NULL : plain;
    lw_error *err = check_keys(self, deletions);
    return err ? err : check_keys(self, plain);
}

/* Merges each item of `patch` into the first with its key, or adds it at the end. */
static lw_error *merge_items(strategic_merge *merge, json *list, const json *patch,
                             const schema_field *field) {
    list_merge self = list_merge_of(merge, field);
    int64_t stored_count = list->length;
    const json *index = index_list(&self, concatenate(self.arena, list, patch));
    bool *is_named = arena_zeroed(self.arena, list->length + json_count(patch) + 1, sizeof(bool));
    JSON_EACH_ITEM(item, patch) {
        json *position = json_get(index, key_of(&self, item));
        if (position->integer == stored_count + (int64_t)item_index) {
            position->integer = list->length;
            is_named[list->length] = true;
            json_append(list, item);
            continue;
        }
        int repeats = merge->repeats;
        merge->repeats += is_named[position->integer];
        is_named[position->integer] = true;
        lw_error *err = strategic_merge_object(merge, &list->items[position->integer], item,
                                               field->schema->element);
        merge->repeats = repeats;
        if (err)
            return err;
    }
    return check_keys(&self, list);
}

/* *unarranged is the result before its items are put in order: new ones are last. */
static lw_error *merge_list(strategic_merge *merge, json **list, json **unarranged, json *patch,
                            const schema_field *field) {
    list_merge self = list_merge_of(merge, field);
    const json *first = NULL;
    lw_error *err = strategic_spend(merge, json_count(*list));
    if (!err)
        err = check_types(&first, &self, *list, patch);
    if (!err && self.merge_key)
        err = obey_directives(&self, list, &patch);
    if (err)
        return err;

    if (self.merge_key) {
        *unarranged = concatenate(self.arena, *list, NULL);
        err = merge_items(merge, *unarranged, patch, field);
    } else {
        *unarranged = json_new_array(self.arena);
        append_distinct(&self, *unarranged, concatenate(self.arena, *list, patch));
    }
    json *merged = concatenate(self.arena, *unarranged, NULL);
    arrange(&self, merged, patch, *list);
    *list = merged;
    return err;
}

lw_error *strategic_merge_list(strategic_merge *merge, json **list, json *patch,
                               const schema_field *field) {
    json *unarranged = NULL;
    return merge_list(merge, list, &unarranged, patch, field);
}

lw_error *strategic_delete_from_list(strategic_merge *merge, json **list, json *unwanted,
                                     const schema_field *field) {
    list_merge self = list_merge_of(merge, field);
    const json *first = NULL;
    lw_error *err = check_types(&first, &self, *list, unwanted);
    if (err)
        return err;
    if (json_is(first, JSON_OBJECT)) /* the reference forgets what it was asked */
        return strategic_merge_list(merge, list, unwanted, field);
    err = strategic_spend(merge, json_count(*list));
    *list = without_items(&self, *list, unwanted);
    return err;
}

/* The items of `patch` must all be in `order`, and in that order. */
static lw_error *check_order(const list_merge *self, const json *patch, const json *order) {
    lw_error *err = check_keys(self, order);
    if (err || json_count(order) == 0)
        return err;

    size_t next = 0;
    JSON_EACH_ITEM(item, patch) {
        const json *directive = json_get(item, PATCH_DIRECTIVE);
        if (directive && (next < order->length || text_equal(json_text(directive), "delete")))
            continue;
        const json *identity = identity_of(self, item);
        while (next < order->length &&
               !json_equals(identity, identity_of(self, order->items[next])))
            next++;
        if (next++ == order->length)
            return strategic_fault("the items of %s do not match its $setElementOrder", self->name);
    }
    return NULL;
}

static bool has_replace_directive(const json *patch) {
    JSON_EACH_ITEM(item, patch) {
        if (text_equal(json_text(json_get(item, PATCH_DIRECTIVE)), "replace"))
            return true;
    }
    return false;
}

lw_error *strategic_merge_list_in_order(strategic_merge *merge, json **list, json *patch,
                                        const json *order, const schema_field *field) {
    list_merge self = list_merge_of(merge, field);
    json *stored = *list;
    const json *first = NULL;
    lw_error *err = strategic_spend(merge, json_count(stored));
    if (!err)
        err = check_order(&self, patch, order);
    if (!err)
        err = check_types(&first, &self, stored, patch);
    if (err)
        return err;
    if (!first)
        return strategic_fault("cannot order %s, which is empty", self.name);

    if (stored && patch && field->merges) {
        json *unarranged = NULL;
        err = merge_list(merge, list, &unarranged, patch, field);
        if (err)
            return err;
        /* The reference merges in place, so to it a new item that fills the room of a deleted one
         * looks stored, after all the others. */
        if (!has_replace_directive(patch)) {
            if (unarranged->length > stored->length)
                unarranged->length = stored->length;
            stored = unarranged;
        }
    } else if (patch) {
        *list = stored ? patch : strategic_drop_directives(patch);
    }
    arrange(&self, *list, order, stored);
    return check_keys(&self, *list);
}
