/* How far a long step has come, on standard error: one line that changes on a terminal, and a line
 * now and then elsewhere. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    const char *phase;   /* "Saving" */
    int64_t total_bytes; /* 0 if it is not known */
    int64_t done_bytes;
    int64_t due_ms;
    bool is_shown;
} progress;

/* With `is_patient`, a step that ends quickly shows nothing. */
progress progress_begin(const char *phase, int64_t total_bytes, bool is_patient);
void progress_add(progress *self, int64_t byte_count);
void progress_end(progress *self);
