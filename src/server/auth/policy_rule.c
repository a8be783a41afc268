#include "auth/policy_rule.h"

#include "alloc.h"
#include "hash_map.h"
#include "loop/task.h"

static const char *const part_keys[RULE_PART_COUNT] = {
    "apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs",
};

/* Each ends with RULE_PART_COUNT. What rules out most comes first. */
static const rule_part resource_parts[] = {RULE_GROUPS, RULE_RESOURCES, RULE_NAMES, RULE_VERBS,
                                           RULE_PART_COUNT};
static const rule_part path_parts[] = {RULE_PATHS, RULE_VERBS, RULE_PART_COUNT};

rule_list rules_from_json(arena *arena, const json *rules) {
    policy_rule *items = arena_zeroed(arena, json_count(rules), sizeof *items);
    JSON_EACH_ITEM(rule, rules) {
        for (size_t part = 0; part < RULE_PART_COUNT; part++)
            items[rule_index].lists[part] = json_get(rule, part_keys[part]);
    }
    return (rule_list){items, json_count(rules)};
}

json *permission_to_json(arena *arena, const permission *self) {
    json *rule = json_new_object(arena);
    for (size_t part = 0; part < RULE_PART_COUNT; part++) {
        if (self->values[part])
            json_set(rule, part_keys[part], json_build(arena, "[%s]", self->values[part]));
    }
    return rule;
}

static bool path_matches(const char *pattern, const char *path) {
    size_t length = strlen(pattern);
    while (length > 0 && pattern[length - 1] == '*')
        length--;
    return pattern[length] ? strncmp(pattern, path, length) == 0 : text_equal(pattern, path);
}

static bool value_matches(rule_part part, const char *pattern, const char *value) {
    if (part == RULE_PATHS)
        return path_matches(pattern, value);
    if (pattern[0] != '*' || part == RULE_NAMES)
        return pattern[0] == value[0] && text_equal(pattern, value);
    bool is_any_resources_part = part == RULE_RESOURCES && pattern[1] == '/';
    return is_any_resources_part ? text_equal(pattern + 1, strchr(value, '/'))
                                 : !pattern[1] || text_equal(pattern, value);
}

static bool part_allows(const policy_rule *rule, rule_part part, const char *value) {
    if (part == RULE_NAMES && json_count(rule->lists[part]) == 0)
        return true;
    JSON_EACH_ITEM(pattern, value ? rule->lists[part] : NULL) {
        if (value_matches(part, json_text(pattern), value))
            return true;
    }
    return false;
}

bool rules_allow(rule_list rules, const permission *wanted) {
    const rule_part *parts = wanted->values[RULE_PATHS] ? path_parts : resource_parts;
    for (size_t i = 0; i < rules.count; i++) {
        const rule_part *part = parts;
        while (*part != RULE_PART_COUNT &&
               part_allows(&rules.items[i], *part, wanted->values[*part]))
            part++;
        if (*part == RULE_PART_COUNT)
            return true;
    }
    return false;
}

/* Covering. A rule with a thousand values in each list has too many combinations to try. So values
 * are chosen one list at a time, and of those that leave the same held rules in play only the first
 * is followed further. The rules in play are a string with one mark for each held rule. */

enum {
    IN_PLAY = 'y',
    OUT_OF_PLAY = 'n',
    COMPARISONS_PER_TURN = 100 * 1000,
};

typedef struct gap_search {
    rule_list held;
    const policy_rule *wanted;
    permission choice;
    size_t comparisons; /* at most, since the last yield */
} gap_search;

/* Suspends. Whoever may write roles chooses the size of both sides, and must not stall the loop. */
static void narrow(char *left, gap_search *self, rule_part part, const char *in_play) {
    for (size_t i = 0; i < self->held.count; i++) {
        const policy_rule *rule = &self->held.items[i];
        bool stays = in_play[i] == IN_PLAY && part_allows(rule, part, self->choice.values[part]);
        left[i] = stays ? IN_PLAY : OUT_OF_PLAY;
        self->comparisons += 1 + json_count(rule->lists[part]);
    }
    if (self->comparisons >= COMPARISONS_PER_TURN) {
        self->comparisons = 0;
        task_yield();
    }
}

static bool find_gap(gap_search *self, const rule_part *part, const char *in_play) {
    if (*part == RULE_PART_COUNT)
        return !strchr(in_play, IN_PLAY);

    const json *values = self->wanted->lists[*part];
    size_t count = *part == RULE_NAMES && json_count(values) == 0 ? 1 : json_count(values);
    hash_map followed = {0};
    arena keys = {0};
    char *left = alloc_string(in_play);
    bool has_gap = false;
    for (size_t i = 0; i < count && !has_gap; i++) {
        self->choice.values[*part] = json_item(values, i) ? json_text(json_item(values, i)) : NULL;
        narrow(left, self, *part, in_play);
        if (!hash_map_get(&followed, left)) {
            hash_map_put(&followed, arena_string(&keys, left), self);
            has_gap = find_gap(self, part + 1, left);
        }
    }
    alloc_free(left);
    arena_free(&keys);
    hash_map_free(&followed);
    return has_gap;
}

static bool has_gap(permission *gap, gap_search *search, const rule_part *parts, const char *all) {
    search->choice = (permission){0};
    bool is_found = find_gap(search, parts, all);
    *gap = search->choice;
    return is_found;
}

bool rules_cover(permission *gap, rule_list held, rule_list wanted) {
    char *all = alloc_zeroed(held.count + 1, 1);
    memset(all, IN_PLAY, held.count);
    gap_search search = {held};
    bool is_covered = true;
    for (size_t i = 0; i < wanted.count && is_covered; i++) {
        search.wanted = &wanted.items[i];
        is_covered =
            !has_gap(gap, &search, resource_parts, all) && !has_gap(gap, &search, path_parts, all);
    }
    alloc_free(all);
    return is_covered;
}
