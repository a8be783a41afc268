/* YAML to and from JSON trees, read as Kubernetes reads it (sigs.k8s.io/yaml): yes, no, on and off
 * are booleans, 0755 is octal, "<<" merges, and keys that are numbers or booleans become strings.
 *
 * The text is UTF-8, or UTF-16 with a byte order mark; JSON is welcome. The tree does not point
 * into it. Errors are LW_ERROR_BAD_INPUT, and name the line. */
#pragma once

#include "json/json.h"

/* The first document, as for Kubernetes; null if there is none. */
lw_error *yaml_parse(json **out, arena *arena, bytes text);

/* Also appends the path of each repeated key to the array `duplicates`. */
lw_error *yaml_parse_noting_duplicates(json **out, arena *arena, bytes text, json *duplicates);

/* An array of all documents that are not empty. `duplicates` may be NULL. */
lw_error *yaml_parse_documents(json **out, arena *arena, bytes text, json *duplicates);

/* Appends one document, laid out as kubectl does, that reads back as `value`. */
void yaml_write(buffer *out, const json *value);
