#include "diff.h"

#include "hash_map.h"
#include "schema/builtin.h"
#include "json/pairs.h"

#define LAST_APPLIED "metadata.annotations[\"kubectl.kubernetes.io/last-applied-configuration\"]"

static const char *const unshown_paths[] = {
    "apiVersion",
    "kind",
    "metadata.name",
    "metadata.namespace",
    "metadata.resourceVersion",
    "metadata.managedFields",
    NULL,
};

/* For lists whose schema is unknown or names no key. One serves if it tells all items apart. */
static const char *const likely_keys[] = {"name", "type", "key", "id", "uid", "path", "port", NULL};

typedef struct differ {
    arena *arena;
    buffer path;
    bool hides_secrets;
    diff_change **end;
} differ;

static void compare(differ *self, const schema *schema, const json *before, const json *after);

static bool is_secret_path(const char *path) {
    const bytes top = {path, strcspn(path, ".[")};
    return bytes_equal(top, bytes_of("data")) || bytes_equal(top, bytes_of("stringData")) ||
           text_starts_with(path, LAST_APPLIED);
}

static void add_step(differ *self, diff_step step, const json *before, const json *after) {
    diff_change *change = ARENA_NEW(self->arena, diff_change);
    change->step = step;
    change->path = arena_string(self->arena, buffer_text(&self->path));
    change->is_masked = self->hides_secrets && is_secret_path(change->path);
    if (!change->is_masked) {
        change->before = before;
        change->after = after;
    }
    *self->end = change;
    self->end = &change->next;
}

static void add_change(differ *self, const json *before, const json *after) {
    add_step(self, !before ? DIFF_ADDED : !after ? DIFF_REMOVED : DIFF_CHANGED, before, after);
}

/* Objects */

static void append_key(buffer *path, const char *key) {
    if (*key && !strpbrk(key, "./[]\" :=")) {
        buffer_printf(path, "%s%s", path->length > 0 ? "." : "", key);
        return;
    }
    buffer_append_char(path, '[');
    json_write_text(path, key);
    buffer_append_char(path, ']');
}

static const schema *schema_of_member(const schema *parent, const char *key) {
    const schema_field *field = schema_find_field(parent, key);
    return field ? field->schema : parent && parent->type == SCHEMA_MAP ? parent->element : NULL;
}

static void compare_members(differ *self, const schema *schema, const json *before,
                            const json *after) {
    size_t length = self->path.length;
    for (json_pairs pair = json_pairs_of(before, after); json_pairs_next(&pair);) {
        append_key(&self->path, pair.key);
        if (!text_is_one_of(buffer_text(&self->path), unshown_paths))
            compare(self, schema_of_member(schema, pair.key), pair.left, pair.right);
        self->path.length = length;
    }
}

/* Lists */

/* One that comes or goes is shown whole. */
static void compare_item(differ *self, const schema *list, const char *label, const json *before,
                         const json *after) {
    size_t length = self->path.length;
    buffer_printf(&self->path, "[%s]", label);
    if (before && after)
        compare(self, list ? list->element : NULL, before, after);
    else
        add_change(self, before, after);
    self->path.length = length;
}

/* Items that are equal at the start or at the end are no change, even if they have moved. */
static void compare_by_position(differ *self, const schema *list, const json *before,
                                const json *after) {
    size_t start = 0;
    size_t old_end = json_count(before);
    size_t new_end = json_count(after);
    while (start < old_end && json_equals(json_item(before, start), json_item(after, start)))
        start++;
    while (old_end > start && new_end > start &&
           json_equals(json_item(before, old_end - 1), json_item(after, new_end - 1))) {
        old_end--;
        new_end--;
    }
    for (size_t i = start; i < old_end || i < new_end; i++)
        compare_item(self, list, arena_printf(self->arena, "%zu", i),
                     i < old_end ? json_item(before, i) : NULL,
                     i < new_end ? json_item(after, i) : NULL);
}

/* "name=web"; "" if the item has none of the keys. */
static const char *label_of(arena *arena, const json *item, const char *const *keys) {
    const char *label = "";
    EACH_TEXT(key, keys) {
        const json *value = json_get(item, *key);
        if (value)
            label = arena_printf(arena, "%s%s%s=%s", label, *label ? "," : "", *key,
                                 json_is(value, JSON_STRING) ? value->text
                                                             : json_to_text(arena, value));
    }
    return label;
}

typedef struct keyed_list {
    json *labels;   /* in the list's order */
    hash_map items; /* by label */
} keyed_list;

/* False if the keys do not tell the items apart. */
static bool index_items(keyed_list *out, arena *arena, const json *items, const char *const *keys) {
    out->labels = json_new_array(arena);
    JSON_EACH_ITEM(item, items) {
        const json *label = json_new_text(arena, label_of(arena, item, keys));
        if (!*label->text || hash_map_get(&out->items, label->text))
            return false;
        hash_map_put(&out->items, label->text, item);
        json_append(out->labels, (json *)label);
    }
    return true;
}

static json *shared_labels(const keyed_list *list, const keyed_list *other) {
    json *shared = json_new_array(list->labels->arena);
    JSON_EACH_ITEM(label, list->labels) {
        if (hash_map_get(&other->items, label->text))
            json_append(shared, label);
    }
    return shared;
}

static void compare_keyed(differ *self, const schema *list, const keyed_list *old,
                          const keyed_list *new) {
    if (!json_equals(shared_labels(old, new), shared_labels(new, old)))
        add_step(self, DIFF_REORDERED, old->labels, new->labels);
    JSON_EACH_ITEM(label, old->labels) {
        if (!hash_map_get(&new->items, label->text))
            compare_item(self, list, label->text, hash_map_get(&old->items, label->text), NULL);
    }
    JSON_EACH_ITEM(label, new->labels)
        compare_item(self, list, label->text, hash_map_get(&old->items, label->text),
                     hash_map_get(&new->items, label->text));
}

static bool try_keys(differ *self, const schema *list, const json *before, const json *after,
                     const char *const *keys) {
    keyed_list old = {0};
    keyed_list new = {0};
    bool fit =
        index_items(&old, self->arena, before, keys) && index_items(&new, self->arena, after, keys);
    if (fit)
        compare_keyed(self, list, &old, &new);
    hash_map_free(&old.items);
    hash_map_free(&new.items);
    return fit;
}

static void compare_lists(differ *self, const schema *list, const json *before, const json *after) {
    if (list && list->list_keys && try_keys(self, list, before, after, list->list_keys))
        return;
    EACH_TEXT(key, likely_keys) {
        if (try_keys(self, list, before, after, TEXT_LIST(*key)))
            return;
    }
    compare_by_position(self, list, before, after);
}

/* Anything */

static bool are_both(json_type type, const json *before, const json *after) {
    return (json_is_absent(before) || json_is(before, type)) &&
           (json_is_absent(after) || json_is(after, type)) &&
           json_count(before) + json_count(after) > 0;
}

static void compare(differ *self, const schema *schema, const json *before, const json *after) {
    if (json_equals(before, after))
        return;
    if (are_both(JSON_OBJECT, before, after))
        compare_members(self, schema, before, after);
    else if (are_both(JSON_ARRAY, before, after))
        compare_lists(self, schema, before, after);
    else
        add_change(self, before, after);
}

const diff_change *diff_objects(arena *arena, const json *before, const json *after,
                                bool shows_secrets) {
    const json *either = after ? after : before;
    const char *kind = json_text_at(either, "kind");
    diff_change *first = NULL;
    differ self = {
        .arena = arena,
        /* What does not say what it is may be a Secret. */
        .hides_secrets = !shows_secrets && text_is_one_of(kind, TEXT_LIST("Secret", "")),
        .end = &first,
    };
    compare_members(&self, builtin_schema(json_text_at(either, "apiVersion"), kind), before, after);
    buffer_free(&self.path);
    return first;
}
