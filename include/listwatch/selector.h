/* Label selectors. A selector is immutable, and any thread may use it. */
#ifndef LISTWATCH_SELECTOR_H
#define LISTWATCH_SELECTOR_H

#include <listwatch/object.h>

LW_BEGIN_DECLS

typedef struct lw_selector lw_selector;

/* As for `kubectl -l`: "app=web,tier in (a,b),!canary". NULL and "" match everything. */
LW_API lw_error *lw_selector_parse(lw_selector **out, const char *text);

/* From a map of matchLabels and matchExpressions, such as a Deployment's /spec/selector. An absent
 * one is an error, because some kinds mean "all" by that and others "none". Put a Service's plain
 * map of labels under matchLabels first. */
LW_API lw_error *lw_selector_from_object(lw_selector **out, const lw_object *label_selector);

/* Whether the labels in the metadata of `object` match. Nothing matches a NULL selector, and no
 * selector matches a NULL object. */
LW_API bool lw_selector_matches(const lw_selector *selector, const lw_object *object);

/* For the `label_selector` of a list or an informer. */
LW_API const char *lw_selector_text(const lw_selector *selector);

LW_API void lw_selector_free(lw_selector *selector);

LW_END_DECLS

#endif
