/* Selectors: one that is written out reads back with the same meaning. Each input is read as a
 * label selector, a field selector and a LabelSelector object. */
#include "selector.h"
#include "support.h"

static bool accepts_all_of(const requirement *a, const requirement *b, const requirement *source) {
    for (size_t i = 0; i < source->value_count; i++) {
        if (requirement_is_met(a, source->values[i]) != requirement_is_met(b, source->values[i]))
            return false;
    }
    return true;
}

static void require_same(const selector *a, const selector *b) {
    REQUIRE(a->count == b->count);
    for (size_t i = 0; i < a->count; i++) {
        const requirement *left = &a->requirements[i];
        const requirement *right = &b->requirements[i];
        REQUIRE_SAME_TEXT(left->key, right->key);
        REQUIRE(left->operation == right->operation);
        REQUIRE(accepts_all_of(left, right, left) && accepts_all_of(left, right, right));
        for (size_t j = 0; j < left->value_count; j++)
            REQUIRE(requirement_is_met(left, left->values[j]) == (left->operation == SELECTOR_IN));
    }
}

static void check_labels(arena *scratch, const selector *labels) {
    buffer text = {0};
    selector_write(&text, labels);
    selector again;
    REQUIRE_OK(selector_parse_labels(&again, scratch, keep(scratch, &text).data));
    require_same(labels, &again);
}

static void check_fields(arena *scratch, const selector *fields) {
    buffer text = {0};
    for (size_t i = 0; i < fields->count; i++) {
        const requirement *term = &fields->requirements[i];
        buffer_printf(&text, "%s%s", term->key, term->operation == SELECTOR_IN ? "==" : "!=");
        for (const char *at = term->values[0]; *at; at++) {
            if (strchr("\\,=", *at))
                buffer_append_char(&text, '\\');
            buffer_append_char(&text, *at);
        }
        buffer_append_char(&text, ',');
    }
    selector again;
    REQUIRE_OK(selector_parse_fields(&again, scratch, keep(scratch, &text).data));
    require_same(fields, &again);
}

void fuzz(arena *scratch, bytes input) {
    const char *text = arena_copy(scratch, input.data, input.length);
    selector found;
    if (succeeded(selector_parse_labels(&found, scratch, text)))
        check_labels(scratch, &found);
    if (succeeded(selector_parse_fields(&found, scratch, text)))
        check_fields(scratch, &found);
    if (succeeded(selector_from_json(&found, scratch, parsed(scratch, input))))
        check_labels(scratch, &found);
}
