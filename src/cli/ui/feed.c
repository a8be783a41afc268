#include "feed.h"

#include "alloc.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    MOST_LINES = 64 * 1024,
    MOST_BYTES = 16 * 1024 * 1024,
    BATCH_BYTES = 384 * 1024, /* a tab takes that in within one frame */
};

static const char *const report_names[UI_REPORT_COUNT] = {"status", "watchers", "placement"};

struct ui_feed {
    pthread_mutex_t mutex;   /* guards the rest */
    char *lines[MOST_LINES]; /* a ring of those from `first` up to `end` */
    int64_t first;
    int64_t end;
    size_t size;

    int64_t edition;
    struct {
        char *text;
        int64_t edition;
    } reports[UI_REPORT_COUNT];
};

ui_feed *ui_feed_new(void) {
    ui_feed *self = ALLOC(ui_feed);
    pthread_mutex_init(&self->mutex, NULL);
    return self;
}

static void drop_oldest(ui_feed *self) {
    char *oldest = self->lines[self->first++ % MOST_LINES];
    self->size -= strlen(oldest);
    alloc_free(oldest);
}

void ui_feed_free(ui_feed *self) {
    while (self->first < self->end)
        drop_oldest(self);
    for (size_t i = 0; i < UI_REPORT_COUNT; i++)
        alloc_free(self->reports[i].text);
    pthread_mutex_destroy(&self->mutex);
    alloc_free(self);
}

void ui_feed_append(ui_feed *self, const json *line) {
    char *text = alloc_string(json_to_text(line->arena, line));
    pthread_mutex_lock(&self->mutex);
    while (self->end - self->first == MOST_LINES || self->size > MOST_BYTES)
        drop_oldest(self);
    self->lines[self->end++ % MOST_LINES] = text;
    self->size += strlen(text);
    pthread_mutex_unlock(&self->mutex);
}

void ui_feed_report(ui_feed *self, ui_report which, const json *report) {
    const char *text = json_to_text(report->arena, report);
    pthread_mutex_lock(&self->mutex);
    if (!text_equal(self->reports[which].text, text)) {
        alloc_free(self->reports[which].text);
        self->reports[which].text = alloc_string(text);
        self->reports[which].edition = ++self->edition;
    }
    pthread_mutex_unlock(&self->mutex);
}

/* Returns the number of the first line that it left out. */
static int64_t write_lines(buffer *out, const ui_feed *self, int64_t start) {
    size_t enough = out->length + BATCH_BYTES;
    int64_t next = start;
    for (; next < self->end && out->length < enough; next++) {
        if (next > start)
            buffer_append_char(out, ',');
        buffer_append_text(out, self->lines[next % MOST_LINES]);
    }
    return next;
}

/* A tab that has fallen off the log goes on near its end. From the start it would fall off again.
 */
static int64_t choose_start(const ui_feed *self, int64_t wanted) {
    if (wanted >= self->first)
        return wanted < self->end ? wanted : self->end;
    return self->end - (self->end - self->first) / 4;
}

void ui_feed_read(buffer *out, ui_feed *self, ui_cursor from) {
    pthread_mutex_lock(&self->mutex);
    int64_t start = choose_start(self, from.line);
    buffer_append_text(out, "{\"lines\":[");
    int64_t next = write_lines(out, self, start);
    buffer_printf(out, "],\"line\":%" PRId64 ",\"edition\":%" PRId64, next, self->edition);
    buffer_printf(out, ",\"missed\":%" PRId64 ",\"end\":%" PRId64,
                  from.edition > 0 && start > from.line ? start - from.line : 0, self->end);
    for (size_t i = 0; i < UI_REPORT_COUNT; i++) {
        if (self->reports[i].text && self->reports[i].edition > from.edition)
            buffer_printf(out, ",\"%s\":%s", report_names[i], self->reports[i].text);
    }
    buffer_append_text(out, "}\n");
    pthread_mutex_unlock(&self->mutex);
}
