#include "progress.h"

#include "clock.h"
#include "store_print.h"

#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum {
    TERMINAL_INTERVAL_MS = 100,
    LOG_INTERVAL_MS = 2000,
};

static int64_t next_due_ms(void) {
    return clock_monotonic_ms() + (isatty(STDERR_FILENO) ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS);
}

progress progress_begin(const char *phase, int64_t total_bytes, bool is_patient) {
    return (progress){phase, total_bytes, .due_ms = is_patient ? next_due_ms() : 0};
}

void progress_add(progress *self, int64_t byte_count) {
    self->done_bytes += byte_count;
    if (clock_monotonic_ms() < self->due_ms)
        return;
    arena scratch = {0};
    const char *amount = store_size_text(&scratch, self->done_bytes);
    if (self->total_bytes)
        amount = arena_printf(&scratch, "%s of %s", amount,
                              store_size_text(&scratch, self->total_bytes));
    self->is_shown = isatty(STDERR_FILENO);
    fprintf(stderr, "%s%s: %s%s", self->is_shown ? ERASE_LINE : "", self->phase, amount,
            self->is_shown ? "" : "\n");
    self->due_ms = next_due_ms();
    arena_free(&scratch);
}

void progress_end(progress *self) {
    if (self->is_shown)
        fputs(ERASE_LINE, stderr);
    self->is_shown = false;
}
