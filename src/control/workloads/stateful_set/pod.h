/* The identity of a StatefulSet's pods and claims. Nothing here writes. */
#pragma once

#include "workloads/workload.h"

/* The ordinals that a set wants pods for. */
typedef struct ordinal_range {
    int64_t start;
    int64_t end;           /* past the last */
    int64_t first_updated; /* those below stay at the current revision */
} ordinal_range;

ordinal_range stateful_set_ordinals(const lw_object *set);

static inline bool ordinal_range_has(ordinal_range range, int64_t ordinal) {
    return ordinal >= range.start && ordinal < range.end;
}

/* -1 unless the pod is named as the set's are. */
int64_t stateful_set_ordinal_of(const lw_object *pod, const lw_object *set);

typedef struct member_name {
    char text[544]; /* two of the longest names, and an ordinal */
} member_name;

member_name stateful_set_pod_name(const lw_object *set, int64_t ordinal);
member_name stateful_set_claim_name(const lw_object *set, const lw_object *claim_template,
                                    int64_t ordinal);

lw_error *stateful_set_pod(lw_object **out, const lw_object *set, const lw_object *revision,
                           int64_t ordinal);

/* Without an owner. */
lw_error *stateful_set_claim(lw_object **out, const lw_object *set, const lw_object *claim_template,
                             int64_t ordinal);

/* Whether the pod has the labels that repeat its name and ordinal; and the edit that adds them. */
bool stateful_set_pod_is_labeled(const lw_object *pod, int64_t ordinal);
void stateful_set_label_pod(lw_draft *pod, const lw_object *set, int64_t ordinal);
