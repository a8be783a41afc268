/* One rule of a role: what it allows, and whether some rules allow all that another does. */
#pragma once

#include "json/json.h"

/* A rule allows each combination of one value from each of its lists. */
typedef enum rule_part {
    RULE_GROUPS,
    RULE_RESOURCES, /* pods, or pods/status */
    RULE_NAMES,     /* an empty list means all */
    RULE_PATHS,
    RULE_VERBS,
    RULE_PART_COUNT,
} rule_part;

typedef struct policy_rule {
    const json *lists[RULE_PART_COUNT]; /* arrays of strings, or NULL */
} policy_rule;

typedef struct rule_list {
    const policy_rule *items;
    size_t count;
} rule_list;

/* From an array of PolicyRules, which it borrows. */
rule_list rules_from_json(arena *arena, const json *rules);

/* One such combination. It has either a path, or a group, a resource and a name. */
typedef struct permission {
    const char *values[RULE_PART_COUNT]; /* a NULL name stands for all names */
} permission;

bool rules_allow(rule_list rules, const permission *wanted);

/* Suspends. Whether `held` allows everything that `wanted` does. If not, `gap` is an example. */
bool rules_cover(permission *gap, rule_list held, rule_list wanted);

/* As a PolicyRule. */
json *permission_to_json(arena *arena, const permission *self);
