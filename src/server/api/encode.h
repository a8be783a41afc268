/* Objects as bytes, in the representation that a client chose. */
#pragma once

#include "api/negotiate.h"
#include "registry/resource.h"

/* A tree as it is, in the chosen encoding. Protobuf is for kinds that have that form. */
void encode_tree(buffer *out, const representation *as, const json *value);

/* What the client is to see of `object`: itself, its metadata, or a table of one row. */
json *encode_view(const representation *as, const resource *source, json *object,
                  bool with_columns);

/* The two above for a cached object. */
void encode_record(buffer *out, const representation *as, const resource *source,
                   const record *stored);

/* Whether a record's resident text is all that this representation needs, unless it was stored
 * under an earlier schema. */
bool encode_is_direct(const representation *as, const resource *source);

/* The record's rendition if that is what this representation needs, or else NULL. */
const rendition *encode_rendition(const representation *as, const resource *source,
                                  const record *stored);

/* Whether encode_record() is hardly more than a copy, once it has been called for the record. */
bool encode_is_cheap(const representation *as, const resource *source);

/* meta.k8s.io/v1, or its beta. */
const char *encode_view_version(const representation *as);
