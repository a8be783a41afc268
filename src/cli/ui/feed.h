/* What the page reads: one bounded log of lines that all tabs share, and the latest of each report.
 * A tab is a cursor that it keeps itself, so one that stalls or closes costs nothing. Thread-safe.
 */
#pragma once

#include "json/json.h"

typedef enum ui_report {
    UI_REPORT_STATUS,
    UI_REPORT_WATCHERS,
    UI_REPORT_PLACEMENT,
    UI_REPORT_COUNT,
} ui_report;

typedef struct ui_feed ui_feed;

ui_feed *ui_feed_new(void);
void ui_feed_free(ui_feed *self);

/* The oldest lines make room for it. */
void ui_feed_append(ui_feed *self, const json *line);

/* Replaces the report, unless it is the same. */
void ui_feed_report(ui_feed *self, ui_report which, const json *report);

/* Zeroed, it is a new tab's. */
typedef struct ui_cursor {
    int64_t line;    /* the number of the first line that it lacks */
    int64_t edition; /* of the reports that it has */
} ui_cursor;

/* Appends a JSON object: a batch of `lines`, the reports that are newer than the cursor, how many
 * lines it has `missed`, where the log has its `end`, and the next cursor's `line` and `edition`.
 */
void ui_feed_read(buffer *out, ui_feed *self, ui_cursor from);
