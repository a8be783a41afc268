/* Counts the reasons why nodes will not do, and words them as kube-scheduler does. */
#pragma once

#include <listwatch/listwatch.h>

enum {
    MOST_OBJECTIONS = 16,
    LONGEST_OBJECTION = 448, /* holds a taint's key and value */
};

typedef struct objection {
    char text[LONGEST_OBJECTION];
    size_t node_count;
} objection;

typedef struct objections {
    objection kinds[MOST_OBJECTIONS];
    size_t count;
} objections;

/* Does nothing if `self` is NULL. Returns false, as the answer to "does it fit?". */
bool objections_add(objections *self, const char *format, ...) LW_PRINTF(2, 3);

/* A string such as "0/3 nodes are available: 1 Too many pods, 2 Insufficient cpu." */
lw_error *objections_summary(lw_object **out, objections *self, size_t node_count);

/* Likewise, for one reason that lies in the pod and holds for any node. */
lw_error *objections_of_pod(lw_object **out, size_t node_count, const char *format, ...)
    LW_PRINTF(3, 4);
