#include "clock.h"
#include "quantity.h"

#include <float.h>
#include <listwatch/units.h>
#include <stdio.h>

static int64_t count_in(lw_scale scale, const quantity *amount) {
    return scale == LW_SCALE_THOUSANDTHS ? quantity_thousandths(amount) : quantity_value(amount);
}

/* The decimal that was written, not the double nearest to it: 0.1 is 100m, and never 101m. */
static bool quantity_from_real(quantity *out, double real) {
    char text[sizeof(quantity_text)];
    snprintf(text, sizeof text, "%.*e", DBL_DIG - 1, real);

    /* The program's locale chooses the decimal point, which may take several bytes. */
    char *point = text + (text[0] == '-') + 1;
    const char *fraction = point + strcspn(point, "0123456789");
    memmove(point + 1, fraction, strlen(fraction) + 1);
    *point = '.';
    return quantity_parse(out, text);
}

static bool read_quantity(quantity *out, const lw_object *value) {
    switch (lw_object_type(value)) {
    case LW_TYPE_INTEGER:
        *out = quantity_from_integer(lw_object_integer(value, "", 0), QUANTITY_DECIMAL);
        return true;
    case LW_TYPE_REAL:
        return quantity_from_real(out, lw_object_real(value, "", 0));
    case LW_TYPE_STRING:
        return quantity_parse(out, lw_object_string(value, "", ""));
    default:
        return false;
    }
}

lw_error *lw_quantity_parse(int64_t *out, const char *text, lw_scale scale) {
    *out = 0;
    quantity amount;
    if (!text || !quantity_parse(&amount, text))
        return lw_error_new(LW_ERROR_BAD_INPUT, "\"%s\" is not a quantity such as 250m or 64Mi",
                            text ? text : "");
    *out = count_in(scale, &amount);
    return NULL;
}

int64_t lw_object_quantity(const lw_object *object, const char *pointer, lw_scale scale,
                           int64_t otherwise) {
    quantity amount;
    if (!read_quantity(&amount, lw_object_get(object, pointer)))
        return otherwise;
    return count_in(scale, &amount);
}

int64_t lw_object_time_ms(const lw_object *object, const char *pointer, int64_t otherwise) {
    int64_t unix_us = 0;
    if (!timestamp_parse(lw_object_string(object, pointer, ""), &unix_us))
        return otherwise;
    return unix_us / MICROSECONDS_PER_MILLISECOND;
}

int64_t lw_now_ms(void) {
    return clock_unix_us() / MICROSECONDS_PER_MILLISECOND;
}
