/* The keys in order, as a skip list. It takes no lock. */
#pragma once

#include "text.h"

enum {
    KEY_TREE_LEVELS = 16
};

typedef struct key_node {
    const char *key;
    struct key_version *newest;
    int64_t expires_us;      /* 0 if the key is not in the expiry heap */
    size_t expiry_position;  /* in that heap */
    struct key_node *next[]; /* next[0] is the following key */
} key_node;

/* Zeroed, it is empty and ready. */
typedef struct key_tree {
    key_node *first[KEY_TREE_LEVELS];
    uint64_t random;
} key_tree;

/* The first node at or above `key`, or NULL. */
key_node *key_tree_seek(key_tree *self, const char *key);

key_node *key_tree_find(key_tree *self, const char *key);

/* Finds the node, or adds one that is zeroed but for its key. */
key_node *key_tree_ensure(key_tree *self, const char *key);

/* Frees the node. */
void key_tree_remove(key_tree *self, key_node *node);
