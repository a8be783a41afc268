/* Counts of requests, for /metrics. Thread-safe. */
#pragma once

#include "arena.h"
#include "buffer.h"

typedef struct metrics metrics;

/* None may be NULL or need escaping. */
typedef struct request_labels {
    const char *verb;
    const char *group;
    const char *resource; /* or a path */
    const char *subresource;
    int status;
} request_labels;

metrics *metrics_new(void);
void metrics_free(metrics *self);

void metrics_count_request(metrics *self, arena *scratch, const request_labels *labels,
                           int64_t elapsed_us);

/* In Prometheus' text format, like the one below. */
void metrics_write_requests(buffer *out, metrics *self);

void metrics_write_heading(buffer *out, const char *name, const char *type, const char *help);
