/* metadata.managedFields: which manager owns which field, and server-side apply on top of that.
 *
 * `live` is always the stored object or, on create, the empty object of the kind: normalised, but
 * NOT defaulted, since a creator owns the defaults. It is never edited, but results may link to
 * parts of its managedFields. */
#pragma once

#include "errors.h"
#include "schema/schema.h"

/* Of all an object's annotations, kubectl's last-applied configuration among them. */
enum {
    MOST_ANNOTATION_BYTES = 256 * 1024
};

/* For json_parse_folding(): the parts of a stored object that these functions unfold if they need
 * to. Their results may have folded parts there too. */
#define MANAGED_FIELDS_FOLDS TEXT_LIST("metadata", "managedFields", "*", "fieldsV1", "*")

/* For a reader that must see all of `object`. */
void managed_fields_unfold(const json *object);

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

    /* For entries that were made at other versions. Returns `object` as it is at `api_version`,
     * without editing it, and that version's schema; or NULL if the kind has no such version, and
     * then the entry is dropped. If this is NULL, every version exists and all look alike. */
    json *(*convert)(const schema **schema, arena *arena, const json *object,
                     const char *api_version, const void *context);
    const void *context;
} field_manager;

/* Sets the managedFields of `object`, which a create, an update or a patch is about to store. It
 * starts from the entries that the client sent if they are well-formed, else from those of `live`;
 * [] and [{}] clear them. */
void managed_fields_record_update(const field_manager *manager, const json *live, json *object);

/* The object that applying `configuration` gives, with its managedFields, yet to be normalised and
 * defaulted. It lives in the arena of `configuration`, and may link to its parts. Without `force`,
 * changing another manager's field is a 409 with one cause a field. */
lw_error *managed_fields_apply(json **out, const field_manager *manager, const json *live,
                               json *configuration, bool force);

/* If `object` differs from `live` in nothing but the times in managedFields, puts the old times
 * back, so that the write is a no-op. */
void managed_fields_keep_times(const json *live, json *object);

/* The scale subresource. `replicas_path` is where the parent has its replicas: "spec.replicas". */

/* Gives `scale` an entry for each owner of the parent's replicas. */
void managed_fields_to_scale(json *scale, const json *parent, const char *replicas_path);

/* After a write to `scale`, hands the parent's replicas to those who own them there. */
void managed_fields_from_scale(json *parent, const json *scale, const char *replicas_path);
