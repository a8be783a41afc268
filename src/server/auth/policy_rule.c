#include "auth/policy_rule.h"

#include "hash_map.h"
#include "loop/task.h"

#include <stdlib.h>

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
 * is followed further. An index finds the rules for a value, and the list that leaves the fewest
 * goes first, so the cost does not go by the number of held rules. */

enum {
    COMPARISONS_PER_TURN = 100 * 1000
};

/* Held rules, as an array of their numbers in rising order. NULL is empty. */
typedef json rule_set;

typedef struct part_index {
    hash_map naming;  /* from a value to the rule_set that lists it */
    rule_set *widely; /* those that may allow values which they do not list */
} part_index;

typedef struct gap_search {
    arena arena;
    rule_list held;
    part_index indexes[RULE_PART_COUNT];
    const policy_rule *wanted;
    permission choice;
    size_t comparisons; /* at most, since the last yield */
} gap_search;

static void add_rule(rule_set *set, size_t number) {
    size_t count = json_count(set);
    if (count == 0 || json_item(set, count - 1)->integer != (int64_t)number)
        json_append(set, json_new_integer(set->arena, (int64_t)number));
}

static int compare_rules(const void *a, const void *b) {
    int64_t first = (*(json *const *)a)->integer;
    int64_t second = (*(json *const *)b)->integer;
    return (first > second) - (first < second);
}

static bool has_rule(const rule_set *set, const json *number) {
    return json_count(set) > 0 && bsearch((const void *)&number, (const void *)set->items,
                                          set->length, sizeof(json *), compare_rules);
}

static void index_part(gap_search *self, rule_part part) {
    part_index *index = &self->indexes[part];
    index->widely = json_new_array(&self->arena);
    for (size_t i = 0; i < self->held.count; i++) {
        const json *patterns = self->held.items[i].lists[part];
        if (part == RULE_NAMES && json_count(patterns) == 0)
            add_rule(index->widely, i);
        JSON_EACH_ITEM(pattern, patterns) {
            const char *text = json_text(pattern);
            if (part != RULE_NAMES && strchr(text, '*')) {
                add_rule(index->widely, i);
                continue;
            }
            if (!hash_map_get(&index->naming, text))
                hash_map_put(&index->naming, text, json_new_array(&self->arena));
            add_rule(hash_map_get(&index->naming, text), i);
        }
    }
}

static const rule_set *rules_naming(const gap_search *self, rule_part part, const char *value) {
    return value ? hash_map_get(&self->indexes[part].naming, value) : NULL;
}

static size_t value_count(const gap_search *self, rule_part part) {
    size_t count = json_count(self->wanted->lists[part]);
    return part == RULE_NAMES && count == 0 ? 1 : count;
}

static const char *value_at(const gap_search *self, rule_part part, size_t index) {
    const json *value = json_item(self->wanted->lists[part], index);
    return value ? json_text(value) : NULL;
}

/* Appends to `left` those of `candidates` that allow the value chosen for `part`. */
static void keep_allowing(rule_set *left, gap_search *self, rule_part part,
                          const rule_set *candidates) {
    const char *value = self->choice.values[part];
    const rule_set *naming = rules_naming(self, part, value);
    JSON_EACH_ITEM(number, candidates) {
        const policy_rule *rule = &self->held.items[number->integer];
        bool is_wide = has_rule(self->indexes[part].widely, number);
        if (has_rule(naming, number) || (is_wide && part_allows(rule, part, value)))
            json_append(left, number);
        self->comparisons += 1 + (is_wide ? json_count(rule->lists[part]) : 0);
    }
}

/* Suspends. Whoever may write roles chooses the size of both sides, and must not stall the loop.
 * At first, when `in_play` is NULL, all rules are. */
static void narrow(rule_set *left, gap_search *self, rule_part part, const rule_set *in_play) {
    left->length = 0;
    keep_allowing(left, self, part, in_play ? in_play : self->indexes[part].widely);
    JSON_EACH_ITEM(number, in_play ? NULL : rules_naming(self, part, self->choice.values[part])) {
        if (!has_rule(self->indexes[part].widely, number))
            json_append(left, number);
        self->comparisons++;
    }
    if (self->comparisons >= COMPARISONS_PER_TURN) {
        self->comparisons = 0;
        task_yield();
    }
}

static bool find_gap(gap_search *self, const rule_part *part, const rule_set *in_play) {
    if (*part == RULE_PART_COUNT)
        return json_count(in_play) == 0;

    hash_map followed = {0};
    arena scratch = {0};
    buffer key = {0};
    rule_set *left = json_new_array(&scratch);
    bool has_gap = false;
    for (size_t i = 0; i < value_count(self, *part) && !has_gap; i++) {
        self->choice.values[*part] = value_at(self, *part, i);
        narrow(left, self, *part, in_play);
        key.length = 0;
        json_write(&key, left);
        if (!hash_map_get(&followed, buffer_text(&key))) {
            hash_map_put(&followed, arena_string(&scratch, buffer_text(&key)), self);
            has_gap = find_gap(self, part + 1, left);
        }
    }
    buffer_free(&key);
    arena_free(&scratch);
    hash_map_free(&followed);
    return has_gap;
}

/* The most rules that any value of that list can leave in play. */
static size_t breadth(const gap_search *self, rule_part part) {
    size_t most = 0;
    for (size_t i = 0; i < value_count(self, part); i++) {
        size_t count = json_count(rules_naming(self, part, value_at(self, part, i))) +
                       json_count(self->indexes[part].widely);
        most = count > most ? count : most;
    }
    return most;
}

static bool has_gap(permission *gap, gap_search *search, const rule_part *parts) {
    rule_part order[RULE_PART_COUNT];
    size_t count = 0;
    for (; parts[count] != RULE_PART_COUNT; count++) {
        order[count] = parts[count];
        if (count > 0 && breadth(search, parts[count]) < breadth(search, order[0])) {
            order[count] = order[0];
            order[0] = parts[count];
        }
    }
    order[count] = RULE_PART_COUNT;

    search->choice = (permission){0};
    bool is_found = find_gap(search, order, NULL);
    *gap = search->choice;
    return is_found;
}

bool rules_cover(permission *gap, rule_list held, rule_list wanted) {
    gap_search search = {.held = held};
    for (rule_part part = 0; part < RULE_PART_COUNT; part++)
        index_part(&search, part);
    bool is_covered = true;
    for (size_t i = 0; i < wanted.count && is_covered; i++) {
        search.wanted = &wanted.items[i];
        is_covered = !has_gap(gap, &search, resource_parts) && !has_gap(gap, &search, path_parts);
    }
    for (rule_part part = 0; part < RULE_PART_COUNT; part++)
        hash_map_free(&search.indexes[part].naming);
    arena_free(&search.arena);
    return is_covered;
}
