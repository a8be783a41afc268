/* A list as a response body. It is written from a snapshot as the client takes it, so it costs the
 * same memory however long it is. */
#pragma once

#include "api/request.h"
#include "cache/snapshot.h"

typedef struct page {
    snapshot *snapshot;
    scan items;     /* ends where the page does; its filter lives in the request's arena */
    json *metadata; /* the list's */
} page;

/* Answers the request, and takes over the snapshot. */
lw_error *list_body_send(request *self, page content);

/* For objects that are in no snapshot. */
lw_error *list_body_send_computed(request *self, json *objects);
