/* From a stored value to a record's text, by copying runs of bytes. That takes a fraction of the
 * time that writing its tree would. */
#pragma once

#include "json/json.h"

/* Appends `value` without kind and apiVersion and with a resourceVersion, and sets `version` to the
 * offset in `out` of its first digit. `object` is `value` parsed, which had no repeated key.
 *
 * It may return false and leave a part behind, but never for what json_write() makes of an object
 * that has metadata and no resourceVersion. */
bool record_text_splice(buffer *out, size_t *version, bytes value, const json *object,
                        int64_t revision);

/* Writes `object`, which has metadata and no resourceVersion, once for two: `value` gets what
 * json_write() would make, and `out` and `version` what splicing that at revision 0 would. */
void record_text_write(buffer *out, size_t *version, buffer *value, const json *object);
