/* One watch request, as it is: it ends when the server or the connection ends it. An informer is
 * what resumes, and lists again. */
#ifndef LISTWATCH_WATCH_H
#define LISTWATCH_WATCH_H

#include <listwatch/dynamic.h>

LW_BEGIN_DECLS

/* One thread at a time may use it. */
typedef struct lw_watch lw_watch;

typedef enum lw_event_type {
    LW_EVENT_ADDED,
    LW_EVENT_MODIFIED,
    LW_EVENT_DELETED,
    LW_EVENT_BOOKMARK,
} lw_event_type;

/* "ADDED" and so on. */
LW_API const char *lw_event_type_name(lw_event_type type);

/* Returns once the server has accepted the watch. `ctx` governs only this call. */
LW_API lw_error *lw_watch_open(lw_watch **out, lw_context *ctx, lw_client *client,
                               const char *resource, const lw_list_options *options);

/* Waits for the next event. `*out` is its object, for lw_object_unref(), or NULL when the server
 * has ended the watch. An ERROR event comes as the error, with code 410 if the version is too old.
 * If `ctx` ends first, nothing is lost; after any other error the watch only repeats it.
 *
 * The server is held back while nobody calls this, so a slow reader costs no memory. */
LW_API lw_error *lw_watch_next(lw_object **out, lw_event_type *type, lw_context *ctx,
                               lw_watch *watch);

LW_API void lw_watch_free(lw_watch *watch);

LW_END_DECLS

#endif
