/* A work queue of keys. A key waits in it at most once, and only one worker has it at a time: if it
 * is added while being worked on, it comes round again afterwards.
 *
 *     const char *key;
 *     while (!(err = lw_queue_get(&key, ctx, queue)) && key) {
 *         if (work(key))
 *             lw_queue_forget(queue, key);
 *         else
 *             lw_queue_retry(queue, key);
 *         lw_queue_done(queue, key);
 *     }
 */
#ifndef LISTWATCH_QUEUE_H
#define LISTWATCH_QUEUE_H

#include <listwatch/context.h>
#include <stddef.h>

LW_BEGIN_DECLS

typedef struct lw_queue lw_queue;

typedef struct lw_queue_options {
    size_t size;
    int64_t first_retry_ms;   /* by default 5; it doubles with each failure of a key */
    int64_t longest_retry_ms; /* by default 5 minutes */
} lw_queue_options;

LW_API lw_error *lw_queue_new(lw_queue **out, const lw_queue_options *options);

/* No call on it may still be running. */
LW_API void lw_queue_free(lw_queue *queue);

/* The key is copied. Adding fails only for lack of memory, and never for a key that is being worked
 * on. After a shutdown it does nothing. */
LW_API lw_error *lw_queue_add(lw_queue *queue, const char *key);

/* Of two delays for one key, the one that ends first counts. */
LW_API lw_error *lw_queue_add_after(lw_queue *queue, const char *key, int64_t milliseconds);

/* Higher priorities go first, and equal ones in order of arrival. A key starts at 0, and keeps its
 * latest priority while it waits, is worked on, or has failures to its name. */
LW_API lw_error *lw_queue_add_with_priority(lw_queue *queue, const char *key, int32_t priority);

/* Waits for a key, which is borrowed until lw_queue_done(). `*key` is NULL once the queue has shut
 * down and has nothing left to hand out. */
LW_API lw_error *lw_queue_get(const char **key, lw_context *ctx, lw_queue *queue);

/* Must follow each key that lw_queue_get() gave, on any thread. */
LW_API void lw_queue_done(lw_queue *queue, const char *key);

/* Counts a failure of a key that is being worked on, and adds it after its back-off. */
LW_API void lw_queue_retry(lw_queue *queue, const char *key);

/* A key's failures are remembered until it is forgotten. */
LW_API int64_t lw_queue_failures(lw_queue *queue, const char *key);
LW_API void lw_queue_forget(lw_queue *queue, const char *key);

/* How many keys are ready for a worker. */
LW_API size_t lw_queue_length(lw_queue *queue);

/* Takes no more keys, and drops those whose delay has not ended. The rest are still handed out. */
LW_API void lw_queue_shut_down(lw_queue *queue);

/* Shuts down, and waits until the workers are done with all that was left. */
LW_API lw_error *lw_queue_drain(lw_context *ctx, lw_queue *queue);

LW_END_DECLS

#endif
