/* A draft is a private copy of an object, for many edits in a row. The edits are those of object.h.
 * They cannot fail: the first error is kept for lw_draft_finish(), so none needs a check.
 *
 *     lw_draft *draft = lw_draft_new(job);
 *     lw_draft_set(draft, "/status/active", "%d", active);
 *     if (is_complete)
 *         lw_draft_set(draft, "/status/completionTime", "%t", lw_now_ms());
 *     lw_error *err = lw_draft_finish(&edited, draft);
 *
 * One thread at a time may use it. */
#ifndef LISTWATCH_DRAFT_H
#define LISTWATCH_DRAFT_H

#include <listwatch/object.h>

LW_BEGIN_DECLS

typedef struct lw_draft lw_draft;

/* From NULL, it starts as an empty map. Without memory the result is NULL, which the functions
 * below accept. */
LW_API lw_draft *lw_draft_new(const lw_object *object);

LW_API void lw_draft_set(lw_draft *draft, const char *pointer, const char *format, ...);
LW_API void lw_draft_remove(lw_draft *draft, const char *pointer);
LW_API void lw_draft_merge(lw_draft *draft, const char *format, ...);

/* Frees the draft, whatever the outcome. If the edits came to nothing, `*out` is another reference
 * to the object that it was made from, so `*out != object` says that a write is due. */
LW_API lw_error *lw_draft_finish(lw_object **out, lw_draft *draft);

LW_END_DECLS

#endif
