/* Walks two objects side by side, in the order of their keys. Anything but an object has none.
 *
 *   for (json_pairs pair = json_pairs_of(a, b); json_pairs_next(&pair);) */
#pragma once

#include "json/json.h"

typedef struct json_pairs {
    const char *key;
    json_tag tag;
    json *left; /* NULL on the side that lacks the key */
    json *right;

    const json *left_object;
    const json *right_object;
    size_t left_index;
    size_t right_index;
} json_pairs;

static inline json_pairs json_pairs_of(const json *left, const json *right) {
    return (json_pairs){.left_object = left, .right_object = right};
}

static inline bool json_pairs_next(json_pairs *self) {
    const json_member *left = json_member_at(self->left_object, self->left_index);
    const json_member *right = json_member_at(self->right_object, self->right_index);
    if (left && right) {
        int order = json_order_keys(json_member_key(left), json_member_key(right));
        left = order <= 0 ? left : NULL;
        right = order >= 0 ? right : NULL;
    }
    if (!left && !right)
        return false;

    self->key = left ? left->key : right->key;
    self->tag = left ? left->tag : right->tag;
    self->left = left ? left->value : NULL;
    self->right = right ? right->value : NULL;
    self->left_index += left != NULL;
    self->right_index += right != NULL;
    return true;
}
