/* metadata.managedFields: which manager owns which field, and server-side apply on top of that.
 *
 * `live` is always the stored object or, on create, the empty object of the kind, normalised and
 * defaulted. It is never edited, but results may link to parts of its managedFields. */
#pragma once

#include "errors.h"
#include "schema/schema.h"

/* Who writes, and to what. */
typedef struct field_manager {
    const char *name;
    const char *api_version;
    const char *subresource; /* "" for none */
    const schema *schema;

    /* What this endpoint resets, so that a write to it owns nothing there: dotted paths such as
     * "status". Ends with NULL, and may be NULL. */
    const char *const *ignored_paths;

    int64_t now_unix_us;
} field_manager;

/* Sets the managedFields of `object`, which a create, an update or a patch is about to store. It
 * starts from the entries that the client sent if they are well-formed, else from those of `live`;
 * [{}] clears them. */
void managed_fields_record_update(const field_manager *manager, const json *live, json *object);

/* The object that applying `configuration` gives, with its managedFields, yet to be normalised and
 * defaulted. It lives in the arena of `configuration`, and may link to its parts. Without `force`,
 * changing another manager's field is a 409 with one cause a field. */
lw_error *managed_fields_apply(json **out, const field_manager *manager, const json *live,
                               json *configuration, bool force);

/* If `object` differs from `live` in nothing but the times in managedFields, puts the old times
 * back, so that the write is a no-op. */
void managed_fields_keep_times(const json *live, json *object);
