/* Creating and deleting an owner's pods, with the events that `kubectl describe` shows.
 *
 * Writes go side by side after a slow start, and stop at the first failure. A namespace that is
 * terminating, or a pod that has gone already, is no error. */
#pragma once

#include "control.h"

lw_error *pods_create(lw_context *ctx, const control *self, const lw_object *owner,
                      const lw_object *const *pods, size_t count);

/* `pod` needs a generateName. */
lw_error *pods_create_copies(lw_context *ctx, const control *self, const lw_object *owner,
                             const lw_object *pod, size_t count);

/* Never another pod that has taken the name of one of these. */
lw_error *pods_delete(lw_context *ctx, const control *self, const lw_object *owner,
                      const lw_object *const *pods, size_t count);
