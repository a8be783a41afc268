#include "object/object.h"

/* Exact: beyond 2^53 a double stands for one integer only. */
static bool is_same_number(int64_t integer, double real) {
    return real >= -0x1p63 && real < 0x1p63 && (int64_t)real == integer && (double)integer == real;
}

static bool have_equal_items(const lw_object *a, const lw_object *b) {
    size_t count = lw_object_count(a);
    if (count != lw_object_count(b))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!text_equal(lw_object_item_key(a, i), lw_object_item_key(b, i)) ||
            !lw_object_equal(lw_object_item(a, i), lw_object_item(b, i)))
            return false;
    }
    return true;
}

bool lw_object_equal(const lw_object *a, const lw_object *b) {
    lw_type type = lw_object_type(a);
    lw_type other = lw_object_type(b);
    if (type == LW_TYPE_INTEGER && other == LW_TYPE_REAL)
        return is_same_number(lw_object_integer(a, "", 0), lw_object_real(b, "", 0));
    if (type == LW_TYPE_REAL && other == LW_TYPE_INTEGER)
        return lw_object_equal(b, a);
    if (type != other)
        return false;

    switch (type) {
    case LW_TYPE_BOOLEAN:
        return lw_object_boolean(a, "", false) == lw_object_boolean(b, "", false);
    case LW_TYPE_INTEGER:
        return lw_object_integer(a, "", 0) == lw_object_integer(b, "", 0);
    case LW_TYPE_REAL:
        return lw_object_real(a, "", 0) == lw_object_real(b, "", 0);
    case LW_TYPE_STRING:
        return text_equal(lw_object_string(a, "", ""), lw_object_string(b, "", ""));
    default:
        return a == b || have_equal_items(a, b);
    }
}
