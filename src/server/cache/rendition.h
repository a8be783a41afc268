/* A record as a bare protobuf message. It does not hold again the long runs that the record's text
 * has too, such as managedFields, so a pod's is a quarter of the size of its JSON. It is immutable.
 */
#pragma once

#include "schema/schema.h"

typedef struct rendition rendition;

/* `text` must outlive it. */
rendition *rendition_new(const schema *type, bytes text);
void rendition_free(rendition *self);

/* Of the message. */
size_t rendition_length(const rendition *self);

/* Appends the message. */
void rendition_write(buffer *out, const rendition *self);

/* The size of its one allocation; 0 for NULL. */
size_t rendition_footprint(const rendition *self);
