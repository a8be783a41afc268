#include "scheduler/objections.h"

#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static objection *find_or_add(objections *self, const char *text) {
    for (size_t i = 0; i < self->count; i++) {
        if (same_text(self->kinds[i].text, text))
            return &self->kinds[i];
    }
    if (self->count == MOST_OBJECTIONS)
        return &self->kinds[MOST_OBJECTIONS - 1];
    objection *added = &self->kinds[self->count++];
    bool is_last = self->count == MOST_OBJECTIONS;
    snprintf(added->text, sizeof added->text, "%s", is_last ? "node(s) had other reasons" : text);
    added->node_count = 0;
    return added;
}

bool objections_add(objections *self, const char *format, ...) {
    if (!self)
        return false;
    char text[LONGEST_OBJECTION];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    find_or_add(self, text)->node_count++;
    return false;
}

static int compare_objections(const void *first, const void *second) {
    const objection *a = first;
    const objection *b = second;
    if (a->node_count != b->node_count)
        return a->node_count < b->node_count ? -1 : 1;
    return strcmp(a->text, b->text);
}

lw_error *objections_summary(lw_object **out, objections *self, size_t node_count) {
    if (self->count == 0)
        return lw_object_build(out, "'no nodes available to schedule pods'");
    qsort(self->kinds, self->count, sizeof *self->kinds, compare_objections);

    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return out_of_memory();
    fprintf(stream, "0/%zu nodes are available:", node_count);
    for (size_t i = 0; i < self->count; i++) {
        const objection *kind = &self->kinds[i];
        fputc(' ', stream);
        if (kind->node_count > 0)
            fprintf(stream, "%zu ", kind->node_count);
        fprintf(stream, "%s%c", kind->text, i + 1 < self->count ? ',' : '.');
    }
    bool is_whole = !ferror(stream);
    is_whole &= fclose(stream) == 0;
    lw_error *err = is_whole && text ? lw_object_build(out, "%s", text) : out_of_memory();
    free(text);
    return err;
}

lw_error *objections_of_pod(lw_object **out, size_t node_count, const char *format, ...) {
    objections only = {.count = 1};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(only.kinds[0].text, sizeof only.kinds[0].text, format, arguments);
    va_end(arguments);
    return objections_summary(out, &only, node_count);
}
