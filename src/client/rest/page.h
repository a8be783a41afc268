/* One page of a list, in JSON or protobuf, read item by item. */
#pragma once

#include "rest/stream.h"
#include "schema/schema.h"

typedef enum page_step {
    PAGE_START,
    PAGE_KEY,
    PAGE_COLON,
    PAGE_VALUE,
    PAGE_AFTER_VALUE,
    PAGE_FIRST_ITEM,
    PAGE_ITEM,
    PAGE_AFTER_ITEM,
    PAGE_END,
} page_step;

typedef struct page_items {
    object_kind kind;   /* given to those that name none, so that they are like a watch's */
    const schema *type; /* NULL unless protobuf was asked for */
} page_items;

/* Zeroed, and with a response in `stream`, it is ready. */
typedef struct page {
    stream stream;
    arena arena;
    page_step step;
    json *key;          /* JSON: of the member being read */
    uint64_t remaining; /* protobuf: of the list's message */
    json *metadata;     /* NULL until it has come, which may be after the items */
} page;

/* `*out` stays NULL at the end. If `ctx` ends, it can be called again. */
lw_error *page_next(lw_object **out, lw_context *ctx, page *self, const page_items *items);

/* Leaves it zeroed. */
void page_close(page *self);
