/* A folded object is a node that holds its compact text in place of its members. It is for a large
 * part of a tree that is seldom looked into, and costs next to nothing to parse and to write.
 *
 * It can be compared, cloned, forked, and written as compact JSON. A getter, and so any other
 * encoder, finds nothing in it until it has been unfolded. That happens in place, even in a
 * comparison, so a tree with folded parts is for one thread. A fork shares them with its original:
 * to edit one, unfold it before forking. */
#pragma once

#include "json/json.h"

/* Copies `text`, which must be an object as json_write() lays it out. */
json *json_new_folded(arena *arena, bytes text);

/* For text that is known to be valid and compact. It folds the objects that `steps` lead to: keys,
 * or "*" for any member or item, and then NULL. (parse.c) */
lw_error *json_parse_folding(json **out, arena *arena, bytes text, const char *const *steps);

/* Unfolds `value` and all that lies within it, and returns it. */
json *json_unfold(const json *value);
