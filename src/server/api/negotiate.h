/* How an answer is to be written: the first choice of the Accept header that the resource has. */
#pragma once

#include "json/json.h"

#define MEDIA_JSON "application/json"
#define MEDIA_YAML "application/yaml"
#define MEDIA_TEXT "text/plain; charset=utf-8"

typedef enum encoding {
    ENCODING_JSON,
    ENCODING_YAML,
    ENCODING_PROTOBUF,
} encoding;

typedef enum view {
    VIEW_OBJECT,
    VIEW_METADATA, /* PartialObjectMetadata */
    VIEW_TABLE,
    VIEW_NONE, /* only for the object in a table's row */
} view;

/* Zeroed, it is the object as compact JSON. */
typedef struct representation {
    encoding encoding;
    view view;
    view row_view;
    bool is_beta; /* the view is of meta.k8s.io/v1beta1 */
    bool is_pretty;
} representation;

struct request;

/* Sets the request's representation; a 406 if there is none that the client takes. */
lw_error *negotiate(struct request *self);

/* The entries of an Accept or Content-Type header, the most wanted first. Each is an object of its
 * parameters, with the media type, in lower case, under the key "". */
json *media_types_parse(arena *arena, const char *header);

/* False for a type that we do not speak. */
bool encoding_of_media_type(encoding *out, const char *media_type);
const char *encoding_media_type(encoding self);
