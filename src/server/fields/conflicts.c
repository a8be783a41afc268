/* The answer to an apply that conflicts. Clients and people match its wording, so it is the
 * reference's. */
#include "fields/apply.h"

#include <stdlib.h>

/* Paths repeat their beginnings, so listing them all could outgrow the request many times. */
enum {
    MOST_LISTED_BYTES = 1024 * 1024
};

typedef struct conflict {
    const owner *owner;
    field_set *fields;
} conflict;

typedef struct report {
    arena *arena;
    json *causes;
    size_t count; /* of conflicts, listed or not */
    const char *owner;
    buffer path;
    buffer lines;
    size_t listed_bytes;
} report;

static const char *describe_owner(arena *arena, const owner *owner) {
    buffer text = {0};
    json_write_text(&text, owner->manager);
    if (*owner->subresource) {
        buffer_append_text(&text, " with subresource ");
        json_write_text(&text, owner->subresource);
    }
    if (!owner->is_apply)
        buffer_printf(&text, " using %s", owner->api_version);
    const char *description = arena_copy(arena, text.data, text.length);
    buffer_free(&text);
    return description;
}

static void list_field(report *self) {
    self->count++;
    if (self->listed_bytes > MOST_LISTED_BYTES)
        return;
    self->listed_bytes += self->path.length + strlen(self->owner);
    const char *path = buffer_text(&self->path);
    buffer_printf(&self->lines, "\n- %s", path);
    json_append(self->causes,
                json_build(self->arena, "{reason: 'FieldManagerConflict', message: %s, field: %s}",
                           arena_printf(self->arena, "conflict with %s", self->owner), path));
}

/* The fields of one level come before those below it. */
static void list_fields(report *self, field_set *node) {
    size_t length = self->path.length;
    FIELD_SET_EACH_CHILD(child, node) {
        if (field_set_has_self(child->value)) {
            write_step(&self->path, self->arena, child->key);
            list_field(self);
            self->path.length = length;
        }
    }
    FIELD_SET_EACH_CHILD(child, node) {
        if (field_set_has_children(child->value)) {
            write_step(&self->path, self->arena, child->key);
            list_fields(self, child->value);
            self->path.length = length;
        }
    }
}

static lw_error *conflict_error(arena *arena, const conflict *conflicts, size_t count) {
    report self = {.arena = arena, .causes = json_new_array(arena)};
    for (size_t i = 0; i < count; i++) {
        self.owner = describe_owner(arena, conflicts[i].owner);
        buffer_printf(&self.lines, "%sconflicts with %s:", i > 0 ? "\n" : "", self.owner);
        list_fields(&self, conflicts[i].fields);
    }

    lw_error *err =
        self.count == 1
            ? error_with_code(HTTP_CONFLICT, LW_ERROR_CONFLICT,
                              "Apply failed with 1 conflict: conflict with %s: %s", self.owner,
                              json_text_at(json_item(self.causes, 0), "field"))
            : error_with_code(HTTP_CONFLICT, LW_ERROR_CONFLICT,
                              "Apply failed with %zu conflicts: %s", self.count,
                              buffer_text(&self.lines));
    buffer_free(&self.path);
    buffer_free(&self.lines);
    return error_with_details(err, json_build(arena, "{causes: %j}", self.causes));
}

static int compare_conflicts(const void *left, const void *right) {
    return owner_compare(((const conflict *)left)->owner, ((const conflict *)right)->owner);
}

lw_error *apply_find_conflicts(change *apply, const owners *all, const owner *applier,
                               field_set *conceded) {
    arena *arena = apply->arena;
    conflict *conflicts = arena_alloc(arena, all->count * sizeof *conflicts);
    size_t count = 0;
    for (const owner *each = all->items; each < all->items + all->count; each++) {
        const comparison *seen = each == applier ? NULL : change_at(apply, each->api_version);
        field_set *fields =
            seen ? field_set_intersection(arena, each->fields, seen->changed) : NULL;
        fields = field_set_difference(arena, fields, conceded);
        if (fields)
            conflicts[count++] = (conflict){each, fields};
    }
    qsort(conflicts, count, sizeof *conflicts, compare_conflicts);
    return count > 0 ? conflict_error(arena, conflicts, count) : NULL;
}
