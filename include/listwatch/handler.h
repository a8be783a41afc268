/* A handler hears of an informer's changes, one at a time and in order, after the cache has them.
 *
 * For each key the calls are ADDED, any number of MODIFIED, then DELETED, and so on again. An
 * object that was deleted and made anew under the same name is a DELETED and an ADDED. A handler
 * that comes late first gets an ADDED for each object in the cache. */
#ifndef LISTWATCH_HANDLER_H
#define LISTWATCH_HANDLER_H

#include <listwatch/informer.h>
#include <listwatch/watch.h>

LW_BEGIN_DECLS

/* It and all that it gives are borrowed for the call. Keep an object with lw_object_ref(). */
typedef struct lw_change lw_change;

/* Never LW_EVENT_BOOKMARK. */
LW_API lw_event_type lw_change_type(const lw_change *change);
LW_API const char *lw_change_key(const lw_change *change);

/* The new state, or the last one of what was deleted. */
LW_API const lw_object *lw_change_object(const lw_change *change);

/* What this handler last saw under the key; NULL for ADDED. */
LW_API const lw_object *lw_change_old_object(const lw_change *change);

/* Part of the state that the handler starts from. */
LW_API bool lw_change_is_initial(const lw_change *change);

/* A MODIFIED in which nothing changed, because of `resync_ms`. */
LW_API bool lw_change_is_resync(const lw_change *change);

/* A DELETED that only a new list revealed. The object may have changed again before it went. */
LW_API bool lw_change_is_final_state_unknown(const lw_change *change);

typedef struct lw_handler lw_handler;
typedef void lw_change_function(const lw_change *change, void *argument);

typedef struct lw_handler_options {
    size_t size;

    /* By default a handler gets every change, and once 1,024 wait for it the informer waits too,
     * along with all who share it. With this it holds up nobody: the changes that wait under one
     * key merge, and an object that came and went meanwhile is never shown. Each keeps its
     * old object, so at worst a stalled handler holds one older copy of the cache. */
    bool merges_changes;

    /* By default a handler has a thread of its own. With this it runs in lw_handler_dispatch(). */
    bool is_polled;

    /* Shows every cached object again at this interval. Not for a polled handler, whose program has
     * timers of its own. */
    int64_t resync_ms;
} lw_handler_options;

LW_API lw_error *lw_handler_new(lw_handler **out, lw_informer *informer,
                                lw_change_function *function, void *argument,
                                const lw_handler_options *options);

/* Waits for a call that is running on the handler's thread; none follows. Not for use inside the
 * handler's function, nor while it is being dispatched. */
LW_API void lw_handler_free(lw_handler *handler);

/* Whether the informer has synced and the last initial change has been handled. */
LW_API bool lw_handler_has_synced(lw_handler *handler);
LW_API lw_error *lw_handler_wait_for_sync(lw_context *ctx, lw_handler *handler);

/* For poll(), epoll or any event loop: it is readable while lw_handler_dispatch() has work, which
 * includes becoming synced. Neither read nor close it. -1 unless the handler is polled. */
LW_API int lw_handler_descriptor(const lw_handler *handler);

/* Handles at most `limit` waiting changes on this thread, and returns how many. It never waits for
 * more. It does nothing if the handler is not polled, or is being dispatched already. */
LW_API size_t lw_handler_dispatch(lw_handler *handler, size_t limit);

LW_END_DECLS

#endif
