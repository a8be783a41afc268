#include "store/embedded/key_index.h"

#include "alloc.h"

enum {
    LANE_NAME_SIZE = 512
};

/* The changes to one resource. It exists while it has any. */
typedef struct lane {
    change_log log;
    char name[];
} lane;

/* A key's resource is "/registry/pods/" or, as only an API group has a dot in its name,
 * "/registry/example.com/widgets/". False for text that does not get that far. */
static bool name_lane(char out[LANE_NAME_SIZE], const char *key) {
    const char *root_end = *key ? strchr(key + 1, '/') : NULL;
    const char *end = root_end ? strchr(root_end + 1, '/') : NULL;
    if (end && memchr(root_end, '.', (size_t)(end - root_end)))
        end = strchr(end + 1, '/');
    if (!end || end - key >= LANE_NAME_SIZE)
        return false;
    memcpy(out, key, (size_t)(end - key));
    out[end - key] = '\0';
    return true;
}

static void add_to_lane(key_index *self, key_version *version) {
    char name[LANE_NAME_SIZE];
    if (!name_lane(name, version->node->key))
        return;
    lane *found = hash_map_get(&self->lanes, name);
    if (!found) {
        size_t name_size = strlen(name) + 1;
        found = alloc_zeroed(1, sizeof *found + name_size);
        memcpy(found->name, name, name_size);
        hash_map_put(&self->lanes, found->name, found);
    }
    change_log_push(&found->log, version);
}

static void free_lane(lane *self) {
    change_log_free(&self->log);
    alloc_free(self);
}

static void drop_from_lane(key_index *self, const key_version *version) {
    char name[LANE_NAME_SIZE];
    if (!name_lane(name, version->node->key))
        return;
    lane *found = hash_map_get(&self->lanes, name);
    change_log_drop_first(&found->log);
    if (found->log.count == 0)
        free_lane(hash_map_remove(&self->lanes, name));
}

const change_log *key_index_log_for(const key_index *self, const char *prefix) {
    static const change_log empty;
    char name[LANE_NAME_SIZE];
    if (!name_lane(name, prefix))
        return &self->log;
    const lane *found = hash_map_get(&self->lanes, name);
    return found ? &found->log : &empty;
}

void key_index_add(key_index *self, const stored_record *record) {
    key_node *node = key_tree_ensure(&self->keys, record->entry.key);
    key_version *version = ALLOC(key_version);
    *version = (key_version){
        .node = node,
        .older = node->newest,
        .revision = record->entry.revision,
        .unix_us = record->entry.origin.unix_us,
        .size = (uint32_t)record_size(record),
        .is_tombstone = !record->entry.value.data,
    };
    if (version->older)
        version->older->newer = version;
    node->newest = version;

    const key_version *replaced = version_replaced(version);
    if (replaced) {
        self->key_count--;
        self->live_bytes -= replaced->size;
    }
    if (!version->is_tombstone) {
        self->key_count++;
        self->live_bytes += version->size;
    }
    self->history_bytes += version_history_bytes(version);

    change_log_push(&self->log, version);
    add_to_lane(self, version);
    expiry_heap_set(&self->expiries, node, record->expires_us);
}

void key_index_retire(key_index *self) {
    key_version *version = change_log_at(&self->log, 0);
    change_log_drop_first(&self->log);
    drop_from_lane(self, version);
    self->history_bytes -= version_history_bytes(version);

    /* An older tombstone went when it was retired itself, so this is a value or nothing. */
    alloc_free(version->older);
    version->older = NULL;
    if (!version->is_tombstone)
        return;
    if (version->newer)
        version->newer->older = NULL;
    else
        key_tree_remove(&self->keys, version->node);
    alloc_free(version);
}

void key_index_free(key_index *self) {
    for (key_node *node = self->keys.first[0], *next = NULL; node; node = next) {
        for (key_version *version = node->newest, *older = NULL; version; version = older) {
            older = version->older;
            alloc_free(version);
        }
        next = node->next[0];
        alloc_free(node);
    }
    HASH_MAP_EACH(entry, &self->lanes) {
        free_lane(entry->value);
    }
    hash_map_free(&self->lanes);
    change_log_free(&self->log);
    expiry_heap_free(&self->expiries);
    *self = (key_index){0};
}

const key_version *key_value_at(const key_node *node, int64_t revision) {
    const key_version *version = node ? node->newest : NULL;
    while (version && version->revision > revision)
        version = version->older;
    return version && !version->is_tombstone ? version : NULL;
}

const key_version *version_replaced(const key_version *self) {
    return self->older && !self->older->is_tombstone ? self->older : NULL;
}

int64_t version_history_bytes(const key_version *self) {
    const key_version *replaced = version_replaced(self);
    return (replaced ? (int64_t)replaced->size : 0) + (self->is_tombstone ? self->size : 0);
}
