/* OpenAPI documents, made from resources and their schemas. Built-in kinds have no descriptions. */
#pragma once

#include "schema/builtin.h"

typedef enum openapi_version {
    OPENAPI_V2,
    OPENAPI_V3,
} openapi_version;

/* A v3 document is about one group-version, and the v2 document about all. The result shares nodes
 * within itself: do not edit it. */
json *openapi_document(arena *arena, openapi_version version, const api_resource *const *resources,
                       size_t count);

/* Writes a v2 document as gnostic's openapi.v2.Document message, which client-go asks for. */
void openapi_write_protobuf(buffer *out, const json *document);
