#include "store/etcd/version.h"

#include <stdlib.h>

enum {
    OLDEST_MINOR = 4,
    MINORS = 3,
    DECIMAL = 10,
};

static const struct {
    const char *fault;
    long fixed_in[MINORS]; /* the patch release of 3.4, 3.5 and 3.6 */
} known_faults[] = {
    {"progress notifications overtake events, and a watch can go backwards", {25, 8, 0}},
    {"a quiet watch gets no progress reply, and events can be lost after compaction", {31, 13, 0}},
    {"a watch can lose a deletion at the compacted revision", {36, 18, 0}},
    {"a watch from a future revision can get old events", {38, 22, 2}},
    {"reads can be stale after a member was paused", {42, 28, 9}},
};

void etcd_describe_faults(buffer *out, const char *version) {
    if (!text_starts_with(version, "3."))
        return;
    char *rest = NULL;
    long minor = strtol(version + strlen("3."), &rest, DECIMAL) - OLDEST_MINOR;
    long patch = *rest == '.' ? strtol(rest + 1, NULL, DECIMAL) : 0;
    for (size_t i = 0; i < COUNT_OF(known_faults) && minor < MINORS; i++) {
        if (minor < 0 || patch < known_faults[i].fixed_in[minor])
            buffer_printf(out, "%s%s", out->length > 0 ? "; " : "", known_faults[i].fault);
    }
}
