/* A context ends the blocking calls that it is given to: when it is canceled, when its time is up,
 * or when either happens to an ancestor. Wherever one is taken, NULL stands for one that never
 * ends. */
#ifndef LISTWATCH_CONTEXT_H
#define LISTWATCH_CONTEXT_H

#include <listwatch/error.h>
#include <stdint.h>

LW_BEGIN_DECLS

typedef struct lw_context lw_context;

#define LW_FOREVER INT64_MAX

/* `parent` may be freed before its child. */
LW_API lw_error *lw_context_new(lw_context **out, lw_context *parent);
LW_API lw_error *lw_context_with_timeout(lw_context **out, lw_context *parent,
                                         int64_t milliseconds);

/* Safe on any thread, more than once, and in a signal handler. */
LW_API void lw_context_cancel(lw_context *ctx);

LW_API bool lw_context_is_done(const lw_context *ctx);

/* NULL until it is done; then a new LW_ERROR_CANCELED or LW_ERROR_DEADLINE_EXCEEDED. */
LW_API lw_error *lw_context_error(const lw_context *ctx);

/* True after `milliseconds`, which may be LW_FOREVER; false as soon as the context is done. */
LW_API bool lw_context_sleep(lw_context *ctx, int64_t milliseconds);

/* Does not cancel it. No call that was given it may still be running. */
LW_API void lw_context_free(lw_context *ctx);

LW_END_DECLS

#endif
