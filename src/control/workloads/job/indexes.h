/* Sets of an Indexed Job's completion indexes, which its status spells as "0,2-5,7". */
#pragma once

#include <listwatch/error.h>
#include <stddef.h>

typedef struct index_range {
    int64_t first;
    int64_t last;
} index_range;

/* All zeros is the empty set. */
typedef struct index_set {
    index_range *ranges; /* ascending, and no two touch */
    size_t range_count;
} index_set;

/* Adds the indexes below `end`. The text counts as far as it makes sense. */
lw_error *index_set_add_text(index_set *set, const char *text, int64_t end);
lw_error *index_set_add(index_set *set, int64_t index);

bool index_set_has(const index_set *set, int64_t index);
int64_t index_set_count(const index_set *set);
int64_t index_set_count_common(const index_set *a, const index_set *b);

/* The lowest index from `index` on that is not in the set. */
int64_t index_set_skip(const index_set *set, int64_t index);

/* For free(). */
lw_error *index_set_to_text(char **out, const index_set *set);

void index_set_clear(index_set *set);
