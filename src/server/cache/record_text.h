/* From a stored value to a record's text, by copying runs of bytes. That takes a fraction of the
 * time that writing its tree would. */
#pragma once

#include "json/outline.h"

/* Appends the value that `places` outline, without kind and apiVersion and with a resourceVersion,
 * and sets `version` to the offset in `out` of its first digit. False if it has no metadata. */
bool record_text_splice(buffer *out, size_t *version, const buffer *places, int64_t revision);

/* Writes `object`, which has metadata, once for two: `value` gets what json_write() would make of
 * it without its resourceVersion, and `out` and `version` what splicing that at revision 0 would.
 */
void record_text_write(buffer *out, size_t *version, buffer *value, const json *object);
