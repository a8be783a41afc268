#include "store/embedded/key_tree.h"

#include "alloc.h"

/* On each level, the link that leads to the first node at or above some key. */
typedef struct path {
    key_node **links[KEY_TREE_LEVELS];
} path;

static key_node *descend(path *out, key_tree *self, const char *key) {
    key_node **next = self->first;
    const key_node *bound = NULL; /* where the level above stopped */
    for (int level = KEY_TREE_LEVELS - 1; level >= 0; level--) {
        while (next[level] != bound && strcmp(next[level]->key, key) < 0)
            next = next[level]->next;
        bound = next[level];
        out->links[level] = &next[level];
    }
    return next[0];
}

key_node *key_tree_seek(key_tree *self, const char *key) {
    path unused;
    return descend(&unused, self, key);
}

key_node *key_tree_find(key_tree *self, const char *key) {
    key_node *node = key_tree_seek(self, key);
    return node && text_equal(node->key, key) ? node : NULL;
}

/* One node in four reaches the next level. The generator is Knuth's; its high bits are good. */
static size_t choose_height(key_tree *self) {
    self->random = (self->random * UINT64_C(6364136223846793005)) + UINT64_C(1442695040888963407);
    size_t height = 1 + ((size_t)__builtin_clzll(self->random | 1) / 2);
    return height < KEY_TREE_LEVELS ? height : KEY_TREE_LEVELS;
}

key_node *key_tree_ensure(key_tree *self, const char *key) {
    path path;
    key_node *node = descend(&path, self, key);
    if (node && text_equal(node->key, key))
        return node;

    size_t height = choose_height(self);
    size_t key_size = strlen(key) + 1;
    node = alloc_zeroed(1, sizeof *node + (height * sizeof(key_node *)) + key_size);
    node->key = memcpy((char *)&node->next[height], key, key_size);
    for (size_t level = 0; level < height; level++) {
        node->next[level] = *path.links[level];
        *path.links[level] = node;
    }
    return node;
}

void key_tree_remove(key_tree *self, key_node *node) {
    path path;
    descend(&path, self, node->key);
    for (int level = 0; level < KEY_TREE_LEVELS && *path.links[level] == node; level++)
        *path.links[level] = node->next[level];
    alloc_free(node);
}
