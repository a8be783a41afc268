#include "object/object.h"

#include "alloc.h"
#include "errors.h"
#include "schema/builtin.h"
#include "selector.h"

#include <listwatch/metadata.h>
#include <listwatch/selector.h>

struct lw_selector {
    arena arena;
    selector parsed;
    char *text;
};

/* Takes `self` and `err`. */
static lw_error *finish(lw_selector **out, lw_selector *self, lw_error *err) {
    if (self->arena.failed) {
        lw_error_free(err);
        err = error_out_of_memory();
    }
    if (!err) {
        buffer text = {0};
        selector_write(&text, &self->parsed);
        self->text = buffer_take(&text);
        err = self->text ? NULL : error_out_of_memory();
    }
    if (err)
        lw_selector_free(self);
    else
        *out = self;
    return lw_error_wrap(err, "label selector");
}

lw_error *lw_selector_parse(lw_selector **out, const char *text) {
    *out = NULL;
    lw_selector *self = ALLOC(lw_selector);
    if (!self)
        return error_out_of_memory();
    return finish(out, self, selector_parse_labels(&self->parsed, &self->arena, text));
}

static const schema *label_selector_schema(void) {
    const schema *spec = schema_find_field(builtin_schema("apps/v1", "Deployment"), "spec")->schema;
    return schema_find_field(spec, "selector")->schema;
}

/* A part that was skipped would make the selector match more than its author meant. */
static lw_error *check_shape(json *tree) {
    if (json_is_absent(tree))
        return lw_error_new(LW_ERROR_BAD_INPUT, "it is absent");
    json *unknown = json_new_array(tree->arena);
    lw_error *err = schema_normalize(label_selector_schema(), tree, unknown);
    if (!err && json_count(unknown) > 0)
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "unknown field \"%s\": it takes matchLabels and matchExpressions",
                            json_text(json_item(unknown, 0)));
    return err;
}

lw_error *lw_selector_from_object(lw_selector **out, const lw_object *label_selector) {
    *out = NULL;
    lw_selector *self = ALLOC(lw_selector);
    if (!self)
        return error_out_of_memory();
    json *tree = object_to_tree(&self->arena, label_selector);
    lw_error *err = check_shape(tree);
    if (!err)
        err = selector_from_json(&self->parsed, &self->arena, tree);
    return finish(out, self, err);
}

static const char *find_label(const void *object, const char *key) {
    return lw_object_label(object, key);
}

bool lw_selector_matches(const lw_selector *selector, const lw_object *object) {
    return selector && object && selector_matches(&selector->parsed, find_label, object);
}

const char *lw_selector_text(const lw_selector *selector) {
    return selector->text;
}

void lw_selector_free(lw_selector *selector) {
    if (!selector)
        return;
    arena_free(&selector->arena);
    alloc_free(selector->text);
    alloc_free(selector);
}
