#include "watch_lines.h"

#include "../diff/diff_print.h"
#include "../terminal.h"
#include "clock.h"
#include "object/object.h"

enum {
    TIME_WIDTH = sizeof "15:04:05" - 1,
    LEAST_NAME_WIDTH = 20,
    MOST_FIELDS = 3,
};

static void widen(size_t *width, size_t least) {
    if (*width < least)
        *width = least;
}

void watch_lines_fit(watch_lines *self, const lw_object *object) {
    widen(&self->namespace_width, terminal_width(lw_object_namespace(object)));
    widen(&self->name_width, terminal_width(lw_object_name(object)));
    widen(&self->version_width, terminal_width(lw_object_resource_version(object)));
}

static void write_heading(buffer *out, watch_lines *self) {
    widen(&self->namespace_width, strlen("NAMESPACE"));
    widen(&self->name_width, LEAST_NAME_WIDTH);
    widen(&self->version_width, strlen("VERSION"));
    terminal_cell(out, STYLE_BOLD, "TIME", TIME_WIDTH);
    terminal_cell(out, STYLE_BOLD, "EVENT", EVENT_TYPE_WIDTH);
    if (self->shows_namespace)
        terminal_cell(out, STYLE_BOLD, "NAMESPACE", self->namespace_width);
    terminal_cell(out, STYLE_BOLD, "NAME", self->name_width);
    terminal_cell(out, STYLE_BOLD, "VERSION", self->version_width);
    if (!self->shows_diffs)
        terminal_write(out, STYLE_BOLD, "CHANGED");
    terminal_end_line(out);
    self->has_heading = true;
}

/* A path as far as its first list. A bracket with a quote holds a map's key. */
static bytes field_of(const char *path) {
    const char *bracket = strchr(path, '[');
    return bracket && bracket[1] != '"' ? (bytes){path, (size_t)(bracket - path)} : bytes_of(path);
}

static void write_paths(buffer *out, const diff_change *changes) {
    size_t count = 0;
    bytes last = {0};
    for (const diff_change *change = changes; change; change = change->next) {
        bytes field = field_of(change->path);
        if (bytes_equal(field, last) || text_equal(change->path, "metadata.generation"))
            continue;
        last = field;
        if (++count <= MOST_FIELDS)
            terminal_printf(out, STYLE_PLAIN, "%s%.*s", count > 1 ? ", " : "", (int)field.length,
                            field.data);
    }
    if (count > MOST_FIELDS)
        buffer_printf(out, " and %zu more", count - MOST_FIELDS);
}

/* What was there from the start has not changed, and what is deleted has no fields to show. */
static bool has_detail(const watch_lines *self, const lw_change *change) {
    return lw_change_type(change) == LW_EVENT_MODIFIED ||
           (self->shows_diffs && lw_change_type(change) == LW_EVENT_ADDED &&
            !lw_change_is_initial(change));
}

static void write_detail(buffer *out, const watch_lines *self, const lw_change *change,
                         arena *scratch) {
    if (lw_change_is_final_state_unknown(change))
        buffer_append_text(out, "(while the watch was broken)");
    if (!has_detail(self, change)) {
        terminal_end_line(out);
        return;
    }
    const diff_change *changes =
        diff_objects(scratch, object_to_tree(scratch, lw_change_old_object(change)),
                     object_to_tree(scratch, lw_change_object(change)), self->shows_secrets);
    if (!self->shows_diffs)
        write_paths(out, changes);
    terminal_end_line(out);
    if (self->shows_diffs)
        diff_print(out, changes);
}

void watch_lines_write(buffer *out, watch_lines *self, const lw_change *change) {
    const lw_object *object = lw_change_object(change);
    const char *type = lw_event_type_name(lw_change_type(change));
    watch_lines_fit(self, object);
    if (!self->has_heading)
        write_heading(out, self);

    arena scratch = {0};
    terminal_cell(out, STYLE_FAINT, terminal_time(&scratch, clock_unix_us(), (time_form){0}),
                  TIME_WIDTH);
    terminal_cell(out, style_of_event(type), type, EVENT_TYPE_WIDTH);
    if (self->shows_namespace)
        terminal_cell(out, STYLE_PLAIN, lw_object_namespace(object), self->namespace_width);
    terminal_cell(out, STYLE_PLAIN, lw_object_name(object), self->name_width);
    terminal_cell(out, STYLE_FAINT, lw_object_resource_version(object), self->version_width);
    write_detail(out, self, change, &scratch);
    arena_free(&scratch);
}
