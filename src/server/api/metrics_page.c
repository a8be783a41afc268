/* /metrics: the requests, the watch cache, the store and the process. */
#include "api/reply.h"
#include "clock.h"
#include "file.h"
#include "store/embedded.h"
#include "store/etcd.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    LONGEST_STATM = 256
};

typedef struct metric {
    const char *name; /* a counter's ends in _total */
    const char *help;
    double value;
} metric;

static void write_heading(buffer *out, const metric *each) {
    metrics_write_heading(out, each->name,
                          text_ends_with(each->name, "_total") ? "counter" : "gauge", each->help);
}

static void write_plain(buffer *out, const metric *all) {
    for (const metric *each = all; each->name; each++) {
        write_heading(out, each);
        buffer_printf(out, "%s %.16g\n", each->name, each->value);
    }
}

/* False if `index` is past the last metric. */
static bool collection_metric(metric *out, collection_stats stats, size_t index) {
    const metric all[] = {
        {"listwatch_cache_objects", "Objects in the watch cache.", (double)stats.objects},
        {"listwatch_cache_object_bytes", "Their size.", (double)stats.object_bytes},
        {"listwatch_cache_ring_events", "Recent events in memory.", (double)stats.ring_events},
        {"listwatch_cache_ring_bytes", "Their size.", (double)stats.ring_bytes},
        {"listwatch_cache_events_total", "Events applied to the watch cache.",
         (double)stats.events},
        {"listwatch_watchers", "Open watches.", (double)stats.watchers},
        {"listwatch_watcher_catch_ups_total",
         "Reads of the store's history by watchers that were behind.", (double)stats.catch_ups},
    };
    if (index < COUNT_OF(all))
        *out = all[index];
    return index < COUNT_OF(all);
}

static void write_collections(buffer *out, catalog *catalog) {
    resource_list all = catalog_list(catalog);
    hash_map by_prefix = {0}; /* versions share a collection */
    for (size_t i = all.count; i-- > 0;) {
        if (all.items[i]->collection)
            hash_map_put(&by_prefix, all.items[i]->api->key_prefix, all.items[i]);
    }

    metric each;
    for (size_t index = 0; collection_metric(&each, (collection_stats){0}, index); index++) {
        write_heading(out, &each);
        HASH_MAP_EACH(entry, &by_prefix) {
            const resource *served = entry->value;
            collection_metric(&each, collection_get_stats(served->collection), index);
            buffer_printf(out, "%s{group=\"%s\",resource=\"%s\"} %.16g\n", each.name,
                          served->api->group, served->api->plural, each.value);
        }
    }
    hash_map_free(&by_prefix);
    resource_list_free(&all);
}

/* Nothing here asks etcd, since the page is needed most when that is away. */
static void write_etcd(buffer *out, store *store, cache *cache) {
    etcd_counters counters = etcd_get_counters(store);
    write_plain(
        out,
        (const metric[]){
            {"listwatch_store_revision", "The latest revision seen.",
             (double)cache_revision(cache)},
            {"listwatch_store_compacted_revision", "The oldest revision that can be read.",
             (double)store_compacted_revision(store)},
            {"listwatch_store_writes_total", "Writes committed.", (double)counters.writes},
            {"listwatch_etcd_connected", "1 while a member of etcd is in use.",
             counters.is_connected},
            {"listwatch_etcd_connections_total", "Connections made to etcd.",
             (double)counters.connections},
            {"listwatch_etcd_requests_total", "Requests to etcd, besides watches and keep-alive.",
             (double)counters.requests},
            {"listwatch_etcd_unknown_outcomes_total",
             "Writes that etcd may or may not have applied.", (double)counters.unknown_outcomes},
            {0},
        });
}

static void write_embedded(buffer *out, const embedded_status *status) {
    write_plain(
        out,
        (const metric[]){
            {"listwatch_store_revision", "The current revision.", (double)status->revision},
            {"listwatch_store_compacted_revision", "The oldest revision that can be read.",
             (double)status->compacted_revision},
            {"listwatch_store_keys", "Keys that have a value.", (double)status->key_count},
            {"listwatch_store_live_bytes", "Size of the current values.",
             (double)status->live_bytes},
            {"listwatch_store_history_bytes", "Size of the past values.",
             (double)status->history_bytes},
            {"listwatch_store_file_bytes", "Size of the data file.", (double)status->file_bytes},
            {"listwatch_store_writes_total", "Writes committed.", (double)status->writes},
            {"listwatch_store_commits_total", "Commits, each of one or more writes.",
             (double)status->commits},
            {"listwatch_store_commit_seconds_total", "Time spent committing and syncing.",
             (double)status->commit_us / MICROSECONDS_PER_SECOND},
            {0},
        });
}

static double resident_bytes(void) {
    buffer sizes = {0};
    lw_error_free(file_read(&sizes, "/proc/self/statm", LONGEST_STATM));
    const char *second = strchr(buffer_text(&sizes), ' ');
    double pages = second ? strtod(second, NULL) : 0;
    buffer_free(&sizes);
    return pages * (double)sysconf(_SC_PAGESIZE);
}

lw_error *serve_metrics(request *self) {
    if (!text_equal(self->path, "/metrics"))
        return reply_no_such_page(self);
    registry *registry = self->api->registry;
    embedded_status status = {0};
    store *store = registry->options.store;
    lw_error *err = store_is_etcd(store) ? NULL : embedded_get_status(&status, store);
    if (err)
        return err;

    buffer body = {0};
    metrics_write_requests(&body, self->api->metrics);
    write_collections(&body, registry->catalog);
    if (store_is_etcd(store))
        write_etcd(&body, store, registry->options.cache);
    else
        write_embedded(&body, &status);
    write_plain(&body, (const metric[]){
                           {"listwatch_connections", "Open connections.",
                            (double)http_server_connection_count(self->api->http)},
                           {"process_cpu_seconds_total", "User and system time.",
                            (double)clock() / CLOCKS_PER_SEC},
                           {"process_resident_memory_bytes", "Resident memory.", resident_bytes()},
                           {0},
                       });
    return reply_bytes(self, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", &body);
}
