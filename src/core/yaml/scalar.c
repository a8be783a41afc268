#include "yaml/scalar.h"

#include "json/internal.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define DIGITS "0123456789"

static json *resolve_word(arena *arena, const char *text) {
    if (text_is_one_of(text, TEXT_LIST("", "~", "null", "Null", "NULL")))
        return json_new_null(arena);
    if (text_is_one_of(text, TEXT_LIST("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on",
                                       "On", "ON")))
        return json_new_boolean(arena, true);
    if (text_is_one_of(text, TEXT_LIST("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off",
                                       "Off", "OFF")))
        return json_new_boolean(arena, false);
    if (text_is_one_of(text, TEXT_LIST(".nan", ".NaN", ".NAN")))
        return json_new_real(arena, NAN);
    if (text_is_one_of(text + (*text == '+' || *text == '-'), TEXT_LIST(".inf", ".Inf", ".INF")))
        return json_new_real(arena, *text == '-' ? -INFINITY : INFINITY);
    return NULL;
}

/* Go's integer literals: 0x1F, 0o17, 017 and 0b11. */
static json *resolve_integer(arena *arena, const char *text) {
    bool is_negative = *text == '-';
    const char *digits = text + (is_negative || *text == '+');
    int prefix = digits[0] == '0' ? digits[1] | 0x20 : 0;
    int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : digits[0] == '0' ? 8 : 10;
    if (prefix == 'x' || prefix == 'b' || prefix == 'o')
        digits += 2;
    if (!*digits || digits[strspn(digits, base == 16 ? DIGITS "abcdefABCDEF" : DIGITS)])
        return NULL;

    char *end = NULL;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, base);
    if (*end || errno != 0)
        return NULL;
    if (magnitude <= (uint64_t)INT64_MAX + is_negative)
        return json_new_integer(arena, (int64_t)(is_negative ? 0 - magnitude : magnitude));
    return is_negative ? NULL : json_new_real(arena, (double)magnitude);
}

static bool is_decimal(const char *text) {
    text += *text == '+' || *text == '-';
    size_t whole = strspn(text, DIGITS);
    text += whole;
    size_t fraction = *text == '.' ? strspn(++text, DIGITS) : 0;
    text += fraction;
    if (*text == 'e' || *text == 'E') {
        text += text[1] == '+' || text[1] == '-' ? 2 : 1;
        if (strspn(text, DIGITS) == 0)
            return false;
        text += strspn(text, DIGITS);
    }
    return whole + fraction > 0 && !*text;
}

static json *resolve_number(arena *arena, const char *text) {
    char *bare = arena_string(arena, text);
    if (!bare)
        return NULL;
    size_t length = 0;
    for (const char *at = text; *at; at++) {
        if (*at != '_')
            bare[length++] = *at;
    }
    bare[length] = '\0';

    json *integer = resolve_integer(arena, bare);
    if (integer || !is_decimal(bare))
        return integer;
    double real = json_read_real(bare);
    return isfinite(real) ? json_new_real(arena, real) : NULL;
}

json *yaml_resolve_scalar(arena *arena, bytes text) {
    json *string = json_new_text_from_bytes(arena, text);
    if (!string)
        return NULL;
    json *value = string->length <= strlen("false") ? resolve_word(arena, string->text) : NULL;
    if (!value && string->length > 0 && strchr("+-." DIGITS, string->text[0]))
        value = resolve_number(arena, string->text);
    return value ? value : string;
}
