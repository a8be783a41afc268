#include "workloads/job/indexes.h"

#include "workloads/workload.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The position of the first range that ends at or after `index`. */
static size_t find_range(const index_set *set, int64_t index) {
    size_t low = 0;
    size_t high = set->range_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->ranges[middle].last < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static lw_error *add_range(index_set *set, index_range added) {
    size_t from = find_range(set, added.first - 1);
    size_t to = from;
    for (; to < set->range_count && set->ranges[to].first <= added.last + 1; to++) {
        added.first = least(added.first, set->ranges[to].first);
        added.last = greatest(added.last, set->ranges[to].last);
    }
    if (to == from) {
        index_range *grown = realloc(set->ranges, (set->range_count + 1) * sizeof *grown);
        if (!grown)
            return out_of_memory();
        set->ranges = grown;
    }
    memmove(&set->ranges[from + 1], &set->ranges[to], (set->range_count - to) * sizeof added);
    set->ranges[from] = added;
    set->range_count = set->range_count + 1 - (to - from);
    return NULL;
}

lw_error *index_set_add(index_set *set, int64_t index) {
    return add_range(set, (index_range){index, index});
}

lw_error *index_set_add_text(index_set *set, const char *text, int64_t end) {
    lw_error *err = NULL;
    while (!err && isdigit((unsigned char)*text)) {
        char *rest = NULL;
        int64_t first = strtoll(text, &rest, 10);
        int64_t last = *rest == '-' ? strtoll(rest + 1, &rest, 10) : first;
        if (first <= last && first < end)
            err = add_range(set, (index_range){first, least(last, end - 1)});
        text = *rest == ',' ? rest + 1 : "";
    }
    return err;
}

int64_t index_set_skip(const index_set *set, int64_t index) {
    size_t found = find_range(set, index);
    if (found == set->range_count || set->ranges[found].first > index)
        return index;
    return set->ranges[found].last + 1;
}

bool index_set_has(const index_set *set, int64_t index) {
    return index_set_skip(set, index) != index;
}

int64_t index_set_count(const index_set *set) {
    return index_set_count_common(set, set);
}

int64_t index_set_count_common(const index_set *a, const index_set *b) {
    int64_t count = 0;
    for (size_t i = 0, j = 0; i < a->range_count && j < b->range_count;) {
        int64_t first = greatest(a->ranges[i].first, b->ranges[j].first);
        int64_t last = least(a->ranges[i].last, b->ranges[j].last);
        count += greatest(last - first + 1, 0);
        if (a->ranges[i].last == last)
            i++;
        else
            j++;
    }
    return count;
}

lw_error *index_set_to_text(char **out, const index_set *set) {
    size_t size = 1 + set->range_count * sizeof ",9223372036854775807-9223372036854775807";
    char *text = calloc(size, 1);
    *out = text;
    if (!text)
        return out_of_memory();
    size_t length = 0;
    for (size_t i = 0; i < set->range_count; i++) {
        index_range range = set->ranges[i];
        length += snprintf(text + length, size - length, "%s%" PRId64, i ? "," : "", range.first);
        if (range.last > range.first)
            length += snprintf(text + length, size - length, "%c%" PRId64,
                               range.last == range.first + 1 ? ',' : '-', range.last);
    }
    return NULL;
}

void index_set_clear(index_set *set) {
    free(set->ranges);
    *set = (index_set){0};
}
