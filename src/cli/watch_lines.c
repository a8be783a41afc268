#include "watch_lines.h"

#include <time.h>

enum {
    TIME_WIDTH = sizeof "15:04:05" - 1,
    TYPE_WIDTH = sizeof "MODIFIED" - 1,
    LEAST_NAME_WIDTH = 20,
    GAP = 2,
    MOST_FIELDS = 3,
};

static const char bold[] = "1";
static const char faint[] = "2";
static const char *const type_colours[] = {
    [LW_EVENT_ADDED] = "32", [LW_EVENT_MODIFIED] = "33", [LW_EVENT_DELETED] = "31"};

static size_t width_of(const char *text) {
    buffer shown = {0};
    buffer_append_printable(&shown, text);
    size_t width = 0;
    for (size_t i = 0; i < shown.length; i++)
        width += ((unsigned char)shown.data[i] & 0xc0) != 0x80;
    buffer_free(&shown);
    return width;
}

static void widen(size_t *width, size_t least) {
    if (*width < least)
        *width = least;
}

void watch_lines_fit(watch_lines *self, const lw_object *object) {
    widen(&self->namespace_width, width_of(lw_object_namespace(object)));
    widen(&self->name_width, width_of(lw_object_name(object)));
    widen(&self->version_width, width_of(lw_object_resource_version(object)));
}

/* `style` may be NULL. */
static void write_cell(buffer *out, const watch_lines *self, const char *style, const char *text,
                       size_t width) {
    bool is_styled = style && self->has_colour && *text;
    if (is_styled)
        buffer_printf(out, "\x1b[%sm", style);
    buffer_append_printable(out, text);
    if (is_styled)
        buffer_append_text(out, "\x1b[0m");
    for (size_t used = width_of(text); used < width + GAP; used++)
        buffer_append_char(out, ' ');
}

static void end_line(buffer *out) {
    while (out->data[out->length - 1] == ' ')
        out->length--;
    buffer_append_char(out, '\n');
}

static void write_heading(buffer *out, watch_lines *self) {
    widen(&self->namespace_width, strlen("NAMESPACE"));
    widen(&self->name_width, LEAST_NAME_WIDTH);
    widen(&self->version_width, strlen("VERSION"));
    write_cell(out, self, bold, "TIME", TIME_WIDTH);
    write_cell(out, self, bold, "EVENT", TYPE_WIDTH);
    if (self->shows_namespace)
        write_cell(out, self, bold, "NAMESPACE", self->namespace_width);
    write_cell(out, self, bold, "NAME", self->name_width);
    write_cell(out, self, bold, "VERSION", self->version_width);
    write_cell(out, self, bold, "CHANGED", 0);
    end_line(out);
    self->has_heading = true;
}

/* The paths of the fields that differ. Never their values, which may be a Secret's. */
typedef struct differences {
    buffer path;
    buffer text;
    size_t count;
} differences;

static void compare(differences *found, const lw_object *before, const lw_object *after);

static void compare_member(differences *found, const lw_object *before, const lw_object *after,
                           const char *key) {
    size_t length = found->path.length;
    buffer_printf(&found->path, "%s%s", length > 0 ? "." : "", key);
    if (!text_is_one_of(
            buffer_text(&found->path),
            TEXT_LIST("metadata.resourceVersion", "metadata.managedFields", "metadata.generation")))
        compare(found, lw_object_member(before, key), lw_object_member(after, key));
    found->path.length = length;
}

static void compare(differences *found, const lw_object *before, const lw_object *after) {
    if (lw_object_item_key(before, 0) || lw_object_item_key(after, 0)) {
        const char *key = NULL;
        for (size_t i = 0; (key = lw_object_item_key(after, i)); i++)
            compare_member(found, before, after, key);
        for (size_t i = 0; (key = lw_object_item_key(before, i)); i++) {
            if (!lw_object_member(after, key))
                compare_member(found, before, after, key);
        }
    } else if (!lw_object_equal(before, after) && ++found->count <= MOST_FIELDS) {
        buffer_printf(&found->text, "%s%s", found->count > 1 ? ", " : "",
                      buffer_text(&found->path));
    }
}

static void write_detail(buffer *out, const watch_lines *self, const lw_change *change) {
    differences found = {0};
    if (lw_change_type(change) == LW_EVENT_MODIFIED)
        compare(&found, lw_change_old_object(change), lw_change_object(change));
    if (found.count > MOST_FIELDS)
        buffer_printf(&found.text, " and %zu more", found.count - MOST_FIELDS);
    if (lw_change_is_final_state_unknown(change))
        buffer_append_text(&found.text, "(while the watch was broken)");
    write_cell(out, self, NULL, buffer_text(&found.text), 0);
    buffer_free(&found.path);
    buffer_free(&found.text);
}

void watch_lines_write(buffer *out, watch_lines *self, const lw_change *change) {
    const lw_object *object = lw_change_object(change);
    lw_event_type type = lw_change_type(change);
    watch_lines_fit(self, object);
    if (!self->has_heading)
        write_heading(out, self);

    char clock[TIME_WIDTH + 1] = "";
    struct tm local;
    if (localtime_r(&(time_t){time(NULL)}, &local))
        strftime(clock, sizeof clock, "%H:%M:%S", &local);
    write_cell(out, self, faint, clock, TIME_WIDTH);
    write_cell(out, self, type_colours[type], lw_event_type_name(type), TYPE_WIDTH);
    if (self->shows_namespace)
        write_cell(out, self, NULL, lw_object_namespace(object), self->namespace_width);
    write_cell(out, self, NULL, lw_object_name(object), self->name_width);
    write_cell(out, self, faint, lw_object_resource_version(object), self->version_width);
    write_detail(out, self, change);
    end_line(out);
}
