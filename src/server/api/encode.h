/* Objects as bytes, in the representation that a client chose. */
#pragma once

#include "api/negotiate.h"
#include "registry/resource.h"

/* A tree as it is, in the chosen encoding. Protobuf is for kinds that have that form. */
void encode_tree(buffer *out, const representation *as, const json *value);

/* What the client is to see of `object`: itself, its metadata, or a table of one row. */
json *encode_view(const representation *as, const resource *source, json *object,
                  bool with_columns);

/* The two above for a cached object. As plain JSON, that is hardly more than a copy. */
void encode_record(buffer *out, const representation *as, const resource *source,
                   const record *stored);

/* Whether a record's resident text is all that this representation needs, unless it was stored
 * under an earlier schema. */
bool encode_is_direct(const representation *as, const resource *source);

/* Whether a record's rendition is for this representation: it is the stored version as an item of a
 * protobuf list. */
bool encode_has_rendition(const representation *as, const resource *source);

/* Appends that, and has the record keep it. */
void encode_rendition(buffer *out, const resource *source, const record *stored);

/* meta.k8s.io/v1, or its beta. */
const char *encode_view_version(const representation *as);
