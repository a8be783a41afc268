#include "fields/owners.h"

#include "hash_map.h"

#include <stdlib.h>

enum {
    MOST_UPDATERS = 10,
    SPARE_OWNERS = 2,
};

static owner read_entry(const json *entry) {
    const json *fields = json_get(entry, "fieldsV1");
    return (owner){
        .manager = json_text_at(entry, "manager"),
        .subresource = json_text_at(entry, "subresource"),
        .is_apply = text_equal(json_text_at(entry, "operation"), "Apply"),
        .api_version = json_text_at(entry, "apiVersion"),
        .time = json_text_at(entry, "time"),
        .fields = json_count(fields) > 0 ? fields : NULL,
    };
}

int owner_compare(const owner *a, const owner *b) {
    int order = strcmp(a->manager, b->manager);
    if (order == 0)
        order = b->is_apply - a->is_apply;
    if (order == 0 && !a->is_apply)
        order = strcmp(a->api_version, b->api_version);
    return order != 0 ? order : strcmp(a->subresource, b->subresource);
}

/* For pointers into one array, whose order breaks ties. */
static int compare_identities(const void *left, const void *right) {
    const owner *a = *(owner *const *)left;
    const owner *b = *(owner *const *)right;
    int order = owner_compare(a, b);
    return order != 0 ? order : (a > b) - (a < b);
}

static int compare_ages(const void *left, const void *right) {
    const owner *a = *(owner *const *)left;
    const owner *b = *(owner *const *)right;
    int order = strcmp(a->time, b->time);
    return order != 0 ? order : compare_identities(left, right);
}

static int compare_for_writing(const void *left, const void *right) {
    const owner *a = *(owner *const *)left;
    const owner *b = *(owner *const *)right;
    int order = b->is_apply - a->is_apply;
    if (order == 0)
        order = strcmp(a->time, b->time);
    if (order == 0)
        order = strcmp(a->manager, b->manager);
    if (order == 0)
        order = strcmp(a->api_version, b->api_version);
    return order != 0 ? order : compare_identities(left, right);
}

static owner **sorted(const owners *self, int (*compare)(const void *, const void *)) {
    owner **pointers = arena_alloc(self->arena, (self->count + 1) * sizeof(owner *));
    for (size_t i = 0; i < self->count; i++)
        pointers[i] = &self->items[i];
    qsort(pointers, self->count, sizeof(owner *), compare);
    return pointers;
}

static owners with_room(arena *arena, size_t count) {
    size_t capacity = count + SPARE_OWNERS;
    return (owners){arena, arena_alloc(arena, capacity * sizeof(owner)), 0, capacity};
}

/* Of several entries of one owner, the last counts. */
static owners without_repeats(const owners *all) {
    owners distinct = with_room(all->arena, all->count);
    owner **order = sorted(all, compare_identities);
    for (size_t i = 0; i < all->count; i++) {
        if (i + 1 == all->count || owner_compare(order[i], order[i + 1]) != 0)
            distinct.items[distinct.count++] = *order[i];
    }
    return distinct;
}

owners owners_read(arena *arena, const json *entries) {
    owners all = with_room(arena, json_count(entries));
    JSON_EACH_ITEM(entry, entries)
        all.items[all.count++] = read_entry(entry);
    return all.count > 1 ? without_repeats(&all) : all;
}

bool owners_read_untrusted(owners *out, arena *arena, const json *entries) {
    owners all = with_room(arena, json_count(entries));
    JSON_EACH_ITEM(entry, entries) {
        owner *next = &all.items[all.count++];
        *next = read_entry(entry);
        if (!text_is_one_of(json_text_at(entry, "operation"), TEXT_LIST("Apply", "Update")) ||
            !text_equal(json_text_at(entry, "fieldsType"), "FieldsV1") || !*next->api_version ||
            !field_set_read(&next->fields, arena, json_get(entry, "fieldsV1")))
            return false;
    }
    *out = without_repeats(&all);
    return true;
}

static void append_text(json *entry, const char *key, const char *text) {
    if (*text)
        json_append_member(entry, key, json_new_text(entry->arena, text));
}

static json *write_entry(arena *arena, const owner *owner) {
    json *entry = json_new_object(arena);
    append_text(entry, "apiVersion", owner->api_version);
    append_text(entry, "fieldsType", "FieldsV1");
    json_append_member(entry, "fieldsV1", (json *)owner->fields);
    append_text(entry, "manager", owner->manager);
    append_text(entry, "operation", owner->is_apply ? "Apply" : "Update");
    append_text(entry, "subresource", owner->subresource);
    append_text(entry, "time", owner->time);
    return entry;
}

json *owners_write(const owners *self) {
    json *entries = json_new_array(self->arena);
    owner **order = sorted(self, compare_for_writing);
    for (size_t i = 0; i < self->count; i++) {
        if (order[i]->fields)
            json_append(entries, write_entry(self->arena, order[i]));
    }
    return entries->length > 0 ? entries : NULL;
}

static int compare_owners(const void *left, const void *right) {
    return owner_compare(left, right);
}

owner *owners_search(const owners *self, const owner *wanted) {
    return bsearch(wanted, self->items, self->count, sizeof(owner), compare_owners);
}

static owner *find(const owners *self, const owner *wanted) {
    for (size_t i = 0; i < self->count; i++) {
        if (owner_compare(&self->items[i], wanted) == 0)
            return &self->items[i];
    }
    return NULL;
}

owner *owners_ensure(owners *self, const owner *wanted) {
    owner *found = find(self, wanted);
    if (found)
        return found;
    if (self->count == self->capacity) {
        owners larger = with_room(self->arena, self->count * 2);
        memcpy(larger.items, self->items, self->count * sizeof(owner));
        self->items = larger.items;
        self->capacity = larger.capacity;
    }
    self->items[self->count] = *wanted;
    return &self->items[self->count++];
}

/* The oldest updaters of one version, and the entry that they are folded into. */
typedef struct fold {
    owner *first;
    owner *bucket; /* NULL until a second one comes */
    field_set **sets;
    size_t count;
} fold;

static void add_to_fold(fold *self, owner *owner) {
    self->sets[self->count++] = owner->fields;
    owner->fields = NULL;
}

/* If the version has a bucket already, its oldest updater is spared, as in the reference. */
static void open_bucket(fold *self, const owners *all) {
    owner ancient = {.manager = "ancient-changes", .subresource = ""};
    ancient.api_version = self->first->api_version;
    owner *existing = find(all, &ancient);
    self->bucket = existing && existing->fields ? existing : self->first;
    self->sets = arena_alloc(all->arena, (all->count + 1) * sizeof(field_set *));
    add_to_fold(self, self->bucket);
    self->bucket->manager = ancient.manager;
    self->bucket->subresource = ancient.subresource;
}

void owners_cap_updaters(owners *self) {
    size_t updaters = 0;
    for (size_t i = 0; i < self->count; i++)
        updaters += !self->items[i].is_apply && self->items[i].fields;
    if (updaters <= MOST_UPDATERS)
        return;

    hash_map folds = {0};
    owner **oldest = sorted(self, compare_ages);
    for (size_t i = 0; i < self->count && updaters > MOST_UPDATERS; i++) {
        owner *next = oldest[i];
        if (next->is_apply || !next->fields)
            continue;
        fold *version = hash_map_get(&folds, next->api_version);
        if (!version) {
            version = ARENA_NEW(self->arena, fold);
            version->first = next;
            hash_map_put(&folds, next->api_version, version);
            continue;
        }
        if (!version->bucket)
            open_bucket(version, self);
        /* The reference would drop a bucket that comes second, fields and all. */
        add_to_fold(version, next == version->bucket ? version->first : next);
        version->bucket->time = next->time;
        updaters--;
    }

    HASH_MAP_EACH(entry, &folds) {
        const fold *version = entry->value;
        if (version->bucket)
            version->bucket->fields =
                field_set_union_all(self->arena, version->sets, version->count);
    }
    hash_map_free(&folds);
}
