/* The three patch formats that edit an object without asking who owns what; server-side apply is in
 * fields/managed_fields.h.
 *
 * Each function may edit *object in place and link parts of the patch into it, so both trees share
 * one arena, and after an error neither is fit for use. A result never nests deeper than
 * JSON_MAX_DEPTH. Errors carry the status code and reason of kube-apiserver. */
#pragma once

#include "errors.h"
#include "schema/schema.h"

/* RFC 7386. */
lw_error *patch_merge(json **object, json *patch);

/* RFC 6902, with the departures of the library that kube-apiserver uses. */
lw_error *patch_json(json **object, json *operations);

/* An array of the paths, such as "[0].valeu", of the members that patch_json() passes over. */
json *patch_json_unknown_members(const json *operations);

/* A merge patch in which `schema` says which lists merge, and keys that begin with $ direct. */
lw_error *patch_strategic(json **object, json *patch, const schema *schema);
