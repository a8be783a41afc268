/* Turns a source's lists and watches into one unbroken run of deltas. */
#pragma once

#include "context.h"
#include "informer/delta_fifo.h"
#include "informer/source.h"

#include <listwatch/informer.h>
#include <stdatomic.h>

typedef struct reflector {
    /* The owner sets these, and zeroes the rest. */
    source *source;
    delta_fifo *fifo;
    lw_context *ctx;
    const lw_informer_options *options;
    void (*report)(struct reflector *self, lw_error *err); /* takes `err` */

    /* Rises before each list is asked for. Any thread may read it. */
    _Atomic uint64_t list_number;

    lw_object *position;     /* bears the latest version; NULL until a list is complete */
    lw_object *resume_point; /* bears the latest whose events have all come for sure */
    bool refuses_streaming;
    bool needs_one_page;
    int64_t backoff_ms;
    uint64_t random;
} reflector;

/* Returns when the context ends, with the FIFO drained. */
void reflector_run(reflector *self);
