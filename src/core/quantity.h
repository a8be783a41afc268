/* Resource quantities such as 250m, 64Mi and 12e6, as apimachinery has them: exact to a billionth,
 * with anything finer rounded away from zero. */
#pragma once

#include "text.h"

enum {
    QUANTITY_MOST_DIGITS = 96
};

typedef enum quantity_format {
    QUANTITY_DECIMAL,  /* 12M */
    QUANTITY_BINARY,   /* 12Mi */
    QUANTITY_EXPONENT, /* 12e6 */
} quantity_format;

/* Zeroed, it is 0. */
typedef struct quantity {
    uint8_t digits[QUANTITY_MOST_DIGITS]; /* the lowest first; no zero at either end */
    int length;
    int exponent; /* the power of ten of digits[0] */
    bool is_negative;
    quantity_format format;

    /* Go prints the parsed text again, although it may not be canonical: "+1" and "1.125" stay. */
    bool keeps_spelling;
} quantity;

typedef struct quantity_text {
    char text[QUANTITY_MOST_DIGITS + 24];
} quantity_text;

/* False if `text` is no quantity, or has over 72 digits or an exponent of over nine
 * digits. `out` is then 0. */
bool quantity_parse(quantity *out, const char *text);

/* A quick test for the usual ones, such as 2, 250m and 512Mi. What passes it is canonical. */
bool quantity_is_simple(bytes text);

quantity quantity_from_integer(int64_t value, quantity_format format);

/* The canonical form: no fraction, and the largest suffix of its format that loses nothing. */
quantity_text quantity_to_text(const quantity *self);

/* Negative, zero or positive, as strcmp(). */
int quantity_compare(const quantity *a, const quantity *b);

/* False, with `self` unchanged, if the sum would need too many digits. */
bool quantity_add(quantity *self, const quantity *other);

/* Rounds away from zero to a multiple of 10^exponent. */
void quantity_round_up(quantity *self, int exponent);

/* Both round away from zero, and stop at the ends of the range. */
int64_t quantity_value(const quantity *self);
int64_t quantity_thousandths(const quantity *self);
