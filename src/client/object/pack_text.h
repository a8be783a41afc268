/* What the short cut from protobuf shares with the one from JSON, since a message may hold JSON.
 * False stands for giving up. */
#pragma once

#include "object/object.h"
#include "object/packer.h"

typedef struct text_packer {
    const char *end; /* of the text that is being read */
    const object_kind *assumed;
    arena scratch;
    packer packer;
} text_packer;

/* In place of zeroing it, for which it is too large. */
void text_packer_open(text_packer *self);

/* As packer_close(). */
lw_object *text_packer_close(text_packer *self, bool is_whole);

/* Adds the JSON object that is all of `text`, within `depth` containers. */
bool text_packer_add_map(text_packer *self, packed_key key, bytes text, int depth);

/* Sorts an apiVersion and a kind in among the latest `*count` members, and counts them. */
bool text_packer_add_kind(text_packer *self, size_t *count, const object_kind *kind);
