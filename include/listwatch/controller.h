/* A controller calls `reconcile` with the key of each object that may need attention. It says which
 * object, never what happened: many changes may become one call. No two calls have the same key at
 * the same time.
 *
 * A reconcile sees the writes of the last reconcile of its key. Whatever the verbs of dynamic.h
 * write under the call's context, or a descendant, is in the controller's informers before that key
 * is reconciled again; other keys go on meanwhile. This holds for informers made from the client
 * that wrote. A write whose outcome is unknown holds the key for one second. An informer with
 * selectors may never hear of a deletion, so it need only be without the object. */
#ifndef LISTWATCH_CONTROLLER_H
#define LISTWATCH_CONTROLLER_H

#include <listwatch/handler.h>

LW_BEGIN_DECLS

/* It and all that it gives are borrowed for the call. */
typedef struct lw_request lw_request;

LW_API const char *lw_request_key(const lw_request *request);

/* From the cache, as the call began. NULL once deleted. */
LW_API const lw_object *lw_request_object(const lw_request *request);

/* Asks for another call after this long at the latest. Of several, the shortest counts. */
LW_API void lw_request_requeue_after(lw_request *request, int64_t milliseconds);

/* Allows no other call with this key for so long from now, so that a stream of changes becomes few
 * calls where each is costly. It asks for none. Of several, the longest counts. */
LW_API void lw_request_hold_for(lw_request *request, int64_t milliseconds);

/* The controller takes an error, gives it to `on_error`, and retries the key with back-off. Neither
 * `ctx` nor a descendant may be used after the call. */
typedef lw_error *lw_reconcile_function(lw_context *ctx, lw_request *request, void *argument);

/* False drops the change. */
typedef bool lw_filter_function(const lw_change *change, void *argument);

/* A filter that drops each MODIFIED that leaves metadata.generation alone, as a status does. */
LW_API bool lw_filter_generation_changed(const lw_change *change, void *argument);

typedef struct lw_controller lw_controller;

typedef struct lw_controller_options {
    size_t size;
    int workers;                /* by default 1 */
    lw_filter_function *filter; /* for the changes of the controller's own resource */
    int64_t resync_ms;          /* reconciles every object at this interval, whatever the filter */
    int64_t timeout_ms;         /* for the context of each reconcile; by default none */
    int64_t first_retry_ms;     /* as in queue.h */
    int64_t longest_retry_ms;

    /* How long a key waits for an informer to show its writes, before it goes on regardless and
     * `on_error` hears of it. By default 2 minutes. */
    int64_t write_wait_ms;

    /* `err` is borrowed. Without this, errors are only counted. */
    void (*on_error)(const char *key, const lw_error *err, void *argument);
} lw_controller_options;

/* Reconciles the objects of `informer`. Every callback of the controller gets `argument`, and
 * several may run at once on the controller's threads. */
LW_API lw_error *lw_controller_new(lw_controller **out, lw_informer *informer,
                                   lw_reconcile_function *reconcile, void *argument,
                                   const lw_controller_options *options);

/* It must not be running. */
LW_API void lw_controller_free(lw_controller *controller);

/* These two are refused while it runs. A change counts for the object's old state as well as its
 * new one, and `filter` may be NULL. */

/* A change in `informer` reconciles the owner whose reference has `controller: true`. */
LW_API lw_error *lw_controller_owns(lw_controller *controller, lw_informer *informer,
                                    lw_filter_function *filter);

/* A change in `informer` reconciles the keys that `map` gives. With a NULL `map` none does, but the
 * controller still waits for the informer to sync and to show writes. */
LW_API lw_error *lw_controller_watches(lw_controller *controller, lw_informer *informer,
                                       lw_key_function *map, lw_filter_function *filter);

/* For causes outside the cluster. */
LW_API lw_error *lw_controller_enqueue(lw_controller *controller, const char *key);

/* Waits for the informers to sync, then works until `ctx` ends, which is no error. It returns when
 * the last reconcile has, and may then be run again. */
LW_API lw_error *lw_controller_run(lw_context *ctx, lw_controller *controller);

/* Runs them side by side. If one cannot start, all stop. */
LW_API lw_error *lw_controller_run_all(lw_context *ctx, lw_controller *const *controllers,
                                       size_t count);

/* A map of integers, named for export to Prometheus:
 *
 *     reconciles_total   errors_total   requeues_total   reconcile_microseconds_total
 *     write_waits_total  write_wait_timeouts_total
 *     queue_length       active_workers   keys_awaiting_writes */
LW_API lw_error *lw_controller_counters(lw_object **out, lw_controller *controller);

LW_END_DECLS

#endif
