/* JSON: the same verdict and value as Jansson, and what is written reads back. The
 * readers that make no tree agree with the parser. */
#include "json_oracle.h"
#include "object/object.h"
#include "scan_oracle.h"
#include "support.h"
#include "json/fork.h"
#include "json/skim.h"

/* Like Go, we mend broken characters and allow U+0000 in a key; Jansson does neither, and overlooks
 * a zero byte after a number. This swaps all those for characters that leave the grammar as it is.
 */
static const char *tamed(arena *scratch, bytes input) {
    char *text = arena_copy(scratch, input.data, input.length);
    for (size_t i = 0; i < input.length; i++) {
        if (text[i] == '\0')
            text[i] = '\x01';
        else if ((unsigned char)text[i] > '\x7f')
            text[i] = '?';
        else if (i >= 2 && memcmp(text + i - 2, "\\u", 2) == 0 && strchr("dD0", text[i]))
            text[i] = '1';
    }
    return text;
}

static void check_packing(arena *scratch, bytes input) {
    lw_object *object = NULL;
    size_t length = object_from_compact_json(&object, input, NULL);
    if (length > 0)
        REQUIRE_SAME_JSON(scratch, object_to_tree(scratch, object),
                          parsed(scratch, (bytes){input.data, length}));
    lw_object_unref(object);
}

static void check_outline(arena *scratch, bytes input) {
    buffer places = {0};
    buffer skimmed = {0};
    bool is_skimmed = json_skim(&skimmed, input);
    if (json_outline(&places, input)) {
        REQUIRE(!is_skimmed || bytes_equal(buffer_bytes(&skimmed), buffer_bytes(&places)));
        json *whole = NULL;
        json *duplicates = json_new_array(scratch);
        REQUIRE_OK(json_parse_noting_duplicates(&whole, scratch, input, duplicates));
        REQUIRE(json_count(duplicates) == 0);
        EACH_TEXT(path, TEXT_LIST("a", "a.b", "metadata.name", "spec.a.b", "\".\n")) {
            json *excerpt = json_new_object(scratch);
            json_outline_excerpt(excerpt, &places, *path);
            REQUIRE(json_equals(json_at(excerpt, *path), json_at(whole, *path)));
        }
    }
    buffer_free(&skimmed);
    buffer_free(&places);
}

void fuzz(arena *scratch, bytes input) {
    REQUIRE(scan_agrees(input));
    check_outline(scratch, input);
    check_packing(scratch, input);
    json *value = NULL;
    lw_error *err = json_parse(&value, scratch, input);
    bool is_too_deep = err && strstr(lw_error_message(err), "nested");
    bool is_accepted = succeeded(err);
    REQUIRE(is_too_deep || is_accepted == oracle_accepts(tamed(scratch, input), input.length));
    if (!is_accepted)
        return;

    require_sound(scratch, value);
    REQUIRE(json_equals(json_fork(scratch, value), value));
    if (oracle_accepts(input.data, input.length))
        REQUIRE(oracle_finds_equal(arena_copy(scratch, input.data, input.length),
                                   json_to_text(scratch, value)));

    buffer indented = {0};
    json_write_indented(&indented, value);
    REQUIRE(json_equals(parsed(scratch, keep(scratch, &indented)), value));

    json *noted = NULL;
    REQUIRE_OK(json_parse_noting_duplicates(&noted, scratch, input, json_new_array(scratch)));
    REQUIRE(json_equals(noted, value));
}
