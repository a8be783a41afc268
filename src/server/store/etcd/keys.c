/* Between the store's keys and etcd's. */
#include "store/etcd/internal.h"
#include "store/etcd/value.h"

#include <limits.h>

static const char *join(arena *arena, const char *start, bytes rest) {
    size_t length = strlen(start);
    char *joined = arena_alloc(arena, length + rest.length + 1);
    memcpy(joined, start, length);
    memcpy(joined + length, rest.data, rest.length);
    joined[length + rest.length] = '\0';
    return joined;
}

const char *etcd_key_outward(const etcd_store *self, arena *arena, const char *key) {
    if (!text_starts_with(key, self->root))
        return NULL;
    return join(arena, self->etcd_root, bytes_of(key + strlen(self->root)));
}

const char *etcd_key_inward(const etcd_store *self, arena *arena, bytes key) {
    size_t length = strlen(self->etcd_root);
    if (key.length <= length || memcmp(key.data, self->etcd_root, length) != 0 ||
        memchr(key.data, '\0', key.length) || bytes_equal(key, bytes_of(COMPACTION_KEY)) ||
        bytes_equal(key, bytes_of(self->epoch_key)))
        return NULL;
    return join(arena, self->root, (bytes){key.data + length, key.length - length});
}

/* The lowest key above all that have the prefix. */
static bytes end_of_prefix(arena *arena, const char *prefix) {
    char *end = arena_string(arena, prefix);
    for (size_t length = strlen(end); length > 0; length--) {
        if ((unsigned char)end[length - 1] < UCHAR_MAX) {
            end[length - 1] = (char)((unsigned char)end[length - 1] + 1);
            return (bytes){end, length};
        }
    }
    return ETCD_NUL;
}

void etcd_key_bounds(etcd_range *out, const etcd_store *self, arena *arena, const char *prefix,
                     const char *after) {
    if (text_is_empty(prefix) || text_starts_with(self->root, prefix))
        prefix = self->root;
    const char *first = etcd_key_outward(self, arena, prefix);
    bool starts_later = !text_is_empty(after) && strcmp(after, prefix) >= 0;
    if (!first || (starts_later && !text_starts_with(after, prefix))) {
        out->key = bytes_of("/"); /* a range that holds nothing */
        out->end = out->key;
        return;
    }
    out->end = end_of_prefix(arena, first);
    out->key = *first ? bytes_of(first) : ETCD_NUL;
    if (starts_later) {
        out->key = bytes_of(etcd_key_outward(self, arena, after));
        out->key.length++; /* with its NUL it is the very next key */
    }
}

lw_error *etcd_entry_of(store_entry *out, const etcd_store *self, arena *arena, const char *key,
                        const etcd_pair *pair) {
    *out = (store_entry){key, .revision = pair->revision, .origin = {.user = "", .manager = ""}};
    return etcd_value_decode(&out->value, arena, key, pair->value, self->set_defaults);
}
