#include "api/metrics.h"

#include "alloc.h"
#include "clock.h"
#include "compose.h"
#include "hash_map.h"

#include <inttypes.h>
#include <pthread.h>

#define REQUESTS "listwatch_requests_total"
#define DURATIONS "listwatch_request_duration_seconds"

static const int64_t bucket_bounds_us[] = {100,   300,    1000,   3000,    10000,
                                           30000, 100000, 300000, 1000000, 10000000};

typedef struct series {
    char *labels;
    uint64_t count;
    int64_t total_us;
    uint64_t at_most[COUNT_OF(bucket_bounds_us)];
} series;

struct metrics {
    pthread_mutex_t lock;
    hash_map requests;  /* series by all labels */
    hash_map durations; /* series by verb */
};

metrics *metrics_new(void) {
    metrics *self = ALLOC(metrics);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

static void free_series(hash_map *all) {
    HASH_MAP_EACH(entry, all) {
        alloc_free(((series *)entry->value)->labels);
        alloc_free(entry->value);
    }
    hash_map_free(all);
}

void metrics_free(metrics *self) {
    if (!self)
        return;
    free_series(&self->requests);
    free_series(&self->durations);
    pthread_mutex_destroy(&self->lock);
    alloc_free(self);
}

static void observe(hash_map *all, const char *labels, int64_t elapsed_us) {
    series *found = hash_map_get(all, labels);
    if (!found) {
        found = ALLOC(series);
        found->labels = alloc_string(labels);
        hash_map_put(all, found->labels, found);
    }
    found->count++;
    found->total_us += elapsed_us;
    for (size_t i = 0; i < COUNT_OF(bucket_bounds_us); i++)
        found->at_most[i] += elapsed_us <= bucket_bounds_us[i];
}

void metrics_count_request(metrics *self, arena *scratch, const request_labels *labels,
                           int64_t elapsed_us) {
    integer_text code = text_of_integer(labels->status);
    const char *text =
        arena_join(scratch, TEXT_LIST("verb=\"", labels->verb, "\",group=\"", labels->group,
                                      "\",resource=\"", labels->resource, "\",subresource=\"",
                                      labels->subresource, "\",code=\"", code.text, "\""));
    pthread_mutex_lock(&self->lock);
    observe(&self->requests, text, elapsed_us);
    if (*labels->verb)
        observe(&self->durations, labels->verb, elapsed_us);
    pthread_mutex_unlock(&self->lock);
}

void metrics_write_heading(buffer *out, const char *name, const char *type, const char *help) {
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_histogram(buffer *out, const series *each) {
    for (size_t i = 0; i < COUNT_OF(bucket_bounds_us); i++)
        buffer_printf(out, DURATIONS "_bucket{verb=\"%s\",le=\"%g\"} %" PRIu64 "\n", each->labels,
                      (double)bucket_bounds_us[i] / MICROSECONDS_PER_SECOND, each->at_most[i]);
    buffer_printf(out, DURATIONS "_bucket{verb=\"%s\",le=\"+Inf\"} %" PRIu64 "\n", each->labels,
                  each->count);
    buffer_printf(out, DURATIONS "_sum{verb=\"%s\"} %f\n", each->labels,
                  (double)each->total_us / MICROSECONDS_PER_SECOND);
    buffer_printf(out, DURATIONS "_count{verb=\"%s\"} %" PRIu64 "\n", each->labels, each->count);
}

void metrics_write_requests(buffer *out, metrics *self) {
    pthread_mutex_lock(&self->lock);
    metrics_write_heading(out, REQUESTS, "counter", "Requests answered.");
    HASH_MAP_EACH(entry, &self->requests)
        buffer_printf(out, REQUESTS "{%s} %" PRIu64 "\n", entry->key,
                      ((const series *)entry->value)->count);
    metrics_write_heading(out, DURATIONS, "histogram", "Time until the answer began.");
    HASH_MAP_EACH(entry, &self->durations)
        write_histogram(out, entry->value);
    pthread_mutex_unlock(&self->lock);
}
