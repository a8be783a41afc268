#include "quantity.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_PARSED_DIGITS = 72, /* leaves room to multiply by 2^60 */
    LARGEST_EXPONENT = 999999999,
    NANO = -9,
    MILLI = -3,
    INT64_DIGITS = 18,
    KIBI = 1024,
    KIBI_BITS = 10,
};

static const char *const decimal_suffixes[] = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
static const char *const binary_suffixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

/* A quantity's text, taken apart. */
typedef struct spelling {
    bool has_digits;
    bytes whole; /* without its leading zeros */
    bytes fraction;
    quantity_format format;
    int power; /* of 1024 if the format is binary, otherwise of ten */
} spelling;

static int digit_at(const quantity *self, int power) {
    int index = power - self->exponent;
    return index >= 0 && index < self->length ? self->digits[index] : 0;
}

/* The power of ten above the highest digit. */
static int top(const quantity *self) {
    return self->exponent + self->length;
}

static void drop_low_digits(quantity *self, int count) {
    self->length -= count;
    self->exponent += count;
    memmove(self->digits, self->digits + count, (size_t)self->length);
}

static void trim(quantity *self) {
    while (self->length > 0 && self->digits[self->length - 1] == 0)
        self->length--;
    int zeros = 0;
    while (zeros < self->length && self->digits[zeros] == 0)
        zeros++;
    if (zeros > 0)
        drop_low_digits(self, zeros);
    if (self->length == 0)
        *self = (quantity){.format = self->format};
}

/* `factor` is at most 2^60. */
static void multiply_and_add(quantity *self, uint64_t factor, uint64_t carry) {
    for (int i = 0; i < self->length || carry > 0; i++) {
        carry += i < self->length ? self->digits[i] * factor : 0;
        self->digits[i] = (uint8_t)(carry % 10);
        carry /= 10;
        if (i == self->length)
            self->length++;
    }
    trim(self);
}

void quantity_round_up(quantity *self, int exponent) {
    if (self->length == 0 || self->exponent >= exponent)
        return;
    drop_low_digits(self, top(self) > exponent ? exponent - self->exponent : self->length);
    self->exponent = exponent;
    self->keeps_spelling = false;
    multiply_and_add(self, 1, 1);
}

static int compare_magnitudes(const quantity *a, const quantity *b) {
    if (a->length == 0 || b->length == 0)
        return a->length - b->length;
    if (top(a) != top(b))
        return top(a) - top(b);
    for (int power = top(a) - 1; power >= a->exponent || power >= b->exponent; power--) {
        if (digit_at(a, power) != digit_at(b, power))
            return digit_at(a, power) - digit_at(b, power);
    }
    return 0;
}

int quantity_compare(const quantity *a, const quantity *b) {
    if (a->is_negative != b->is_negative)
        return a->is_negative ? -1 : 1;
    return a->is_negative ? compare_magnitudes(b, a) : compare_magnitudes(a, b);
}

quantity quantity_from_integer(int64_t value, quantity_format format) {
    quantity self = {.is_negative = value < 0, .format = format};
    for (; value != 0; value /= 10)
        self.digits[self.length++] = (uint8_t)llabs(value % 10);
    trim(&self);
    return self;
}

bool quantity_add(quantity *self, const quantity *other) {
    if (self->length == 0)
        *self = *other;
    else if (other->length > 0) {
        const quantity *larger = compare_magnitudes(self, other) >= 0 ? self : other;
        const quantity *smaller = larger == self ? other : self;
        quantity sum = {.is_negative = larger->is_negative, .format = self->format};
        sum.exponent = self->exponent < other->exponent ? self->exponent : other->exponent;
        sum.length = top(larger) + 1 - sum.exponent;
        if (sum.length > QUANTITY_MOST_DIGITS)
            return false;

        int sign = self->is_negative == other->is_negative ? 1 : -1;
        for (int i = 0, carry = 0; i < sum.length; i++) {
            int power = sum.exponent + i;
            int column = digit_at(larger, power) + sign * digit_at(smaller, power) + carry;
            carry = column < 0 ? -1 : column / 10;
            sum.digits[i] = (uint8_t)(column - carry * 10);
        }
        trim(&sum);
        *self = sum;
    }
    self->keeps_spelling = false;
    return true;
}

/* The magnitude in units of 10^exponent, or UINT64_MAX if that is too large. */
static uint64_t count_units(const quantity *self, int exponent) {
    quantity rounded = *self;
    quantity_round_up(&rounded, exponent);
    if (top(&rounded) - exponent > INT64_DIGITS + 1)
        return UINT64_MAX;
    uint64_t count = 0;
    for (int power = top(&rounded) - 1; power >= exponent; power--)
        count = count * 10 + (uint64_t)digit_at(&rounded, power);
    return count;
}

static int64_t scaled_value(const quantity *self, int exponent) {
    uint64_t count = count_units(self, exponent);
    if (count > INT64_MAX)
        return self->is_negative ? INT64_MIN : INT64_MAX;
    return self->is_negative ? -(int64_t)count : (int64_t)count;
}

int64_t quantity_value(const quantity *self) {
    return scaled_value(self, 0);
}

int64_t quantity_thousandths(const quantity *self) {
    return scaled_value(self, MILLI);
}

static bool read_suffix(spelling *out, const char *suffix) {
    for (size_t i = 0; i < COUNT_OF(decimal_suffixes); i++) {
        if (suffix[0] == decimal_suffixes[i][0] && text_equal(suffix, decimal_suffixes[i])) {
            out->power = NANO + 3 * (int)i;
            return true;
        }
    }
    for (size_t i = 1; i < COUNT_OF(binary_suffixes); i++) {
        if (suffix[0] == binary_suffixes[i][0] && text_equal(suffix, binary_suffixes[i])) {
            out->format = QUANTITY_BINARY;
            out->power = (int)i;
            return true;
        }
    }
    int64_t power = 0;
    if ((*suffix != 'e' && *suffix != 'E') || !text_to_int64(suffix + 1, &power) ||
        power < -LARGEST_EXPONENT || power > LARGEST_EXPONENT)
        return false;
    out->format = QUANTITY_EXPONENT;
    out->power = (int)power;
    return true;
}

/* The digits up to `highest` with which a text starts. */
static bytes leading_digits(const char *text, char highest) {
    size_t length = 0;
    while (text[length] >= '0' && text[length] <= highest)
        length++;
    return (bytes){text, length};
}

static bool take_apart(spelling *out, const char *text) {
    if (*text == '-' || *text == '+')
        text++;
    size_t zeros = leading_digits(text, '0').length;
    out->whole = leading_digits(text + zeros, '9');
    text += zeros + out->whole.length;
    if (*text == '.') {
        out->fraction = leading_digits(text + 1, '9');
        text += 1 + out->fraction.length;
    }
    out->has_digits = zeros + out->whole.length + out->fraction.length > 0;
    return out->whole.length + out->fraction.length <= MOST_PARSED_DIGITS && read_suffix(out, text);
}

/* Whether Go's parser stays in 64 bits. If not, it is stricter and forgets the spelling. */
static bool is_small(const spelling *parts) {
    int whole = parts->whole.length > 0 ? (int)parts->whole.length : 1;
    int fraction = (int)parts->fraction.length;
    if (parts->format == QUANTITY_BINARY)
        return fraction == 0 && whole + 3 * parts->power <= 14;
    return whole + fraction <= INT64_DIGITS && parts->power - fraction >= NANO;
}

/* Go's quick guess at whether the text is canonical. `self` holds its digits, untrimmed. */
static bool looks_canonical(const spelling *parts, const quantity *self) {
    if (parts->whole.length == 0 || !is_small(parts))
        return false;
    int last_three = self->digits[2] * 100 + self->digits[1] * 10 + self->digits[0];
    if (parts->format == QUANTITY_BINARY)
        return last_three % 8 != 0;
    return self->exponent % 3 == 0 && last_three != 0;
}

static void push_digits(quantity *self, bytes digits) {
    for (size_t i = digits.length; i > 0; i--)
        self->digits[self->length++] = (uint8_t)(digits.data[i - 1] - '0');
}

static void apply_binary_suffix(quantity *self, int power) {
    multiply_and_add(self, UINT64_C(1) << (KIBI_BITS * power), 0);
    quantity_round_up(self, NANO);
    if (top(self) > INT64_DIGITS && count_units(self, 0) > INT64_MAX)
        *self = quantity_from_integer(self->is_negative ? -INT64_MAX : INT64_MAX, QUANTITY_BINARY);
    if (self->length > 0 && top(self) <= 0)
        self->format = QUANTITY_DECIMAL;
}

bool quantity_parse(quantity *out, const char *text) {
    *out = (quantity){0};
    spelling parts = {0};
    if (text_is_empty(text) || !take_apart(&parts, text) ||
        (!parts.has_digits && !is_small(&parts)))
        return false;

    bool is_binary = parts.format == QUANTITY_BINARY;
    out->is_negative = *text == '-';
    out->format = parts.format;
    out->exponent = (is_binary ? 0 : parts.power) - (int)parts.fraction.length;
    push_digits(out, parts.fraction);
    push_digits(out, parts.whole);
    out->keeps_spelling = looks_canonical(&parts, out);
    trim(out);
    if (is_binary)
        apply_binary_suffix(out, parts.power);
    else
        quantity_round_up(out, NANO);
    return true;
}

/* Under a thousand of a unit cannot be written with the next. */
bool quantity_is_simple(bytes text) {
    size_t digits = 0;
    while (digits < text.length && text.data[digits] >= '0' && text.data[digits] <= '9')
        digits++;
    if (digits == 0 || digits > strlen("999") || *text.data == '0')
        return false;
    const char *suffix = text.data + digits;
    switch (text.length - digits) {
    case 0:
        return true;
    case 1:
        return *suffix == 'm' || *suffix == 'k' || *suffix == 'M' || *suffix == 'G';
    case 2:
        return (*suffix == 'K' || *suffix == 'M' || *suffix == 'G') && suffix[1] == 'i';
    default:
        return false;
    }
}

/* Writes the digits from the highest down to that of 10^lowest. */
static char *write_digits(char *out, const quantity *self, int lowest) {
    if (self->is_negative)
        *out++ = '-';
    for (int power = top(self) - 1; power >= lowest; power--)
        *out++ = (char)('0' + digit_at(self, power));
    return out;
}

/* False, with `self` unchanged, if there would be a remainder. */
static bool divide_by_kibi(quantity *self) {
    quantity quotient = {.is_negative = self->is_negative, .length = top(self)};
    int remainder = 0;
    for (int power = top(self) - 1; power >= 0; power--) {
        remainder = remainder * 10 + digit_at(self, power);
        quotient.digits[power] = (uint8_t)(remainder / KIBI);
        remainder %= KIBI;
    }
    if (remainder != 0)
        return false;
    trim(&quotient);
    *self = quotient;
    return true;
}

static quantity_text binary_text(quantity number) {
    size_t power = 0;
    while (power + 1 < COUNT_OF(binary_suffixes) && divide_by_kibi(&number))
        power++;
    quantity_text out = {0};
    char *end = write_digits(out.text, &number, 0);
    memcpy(end, binary_suffixes[power], strlen(binary_suffixes[power]));
    return out;
}

quantity_text quantity_to_text(const quantity *self) {
    if (self->length == 0)
        return (quantity_text){"0"};
    if (self->format == QUANTITY_BINARY && self->exponent >= 0 &&
        top(self) <= QUANTITY_MOST_DIGITS && count_units(self, 0) >= KIBI)
        return binary_text(*self);

    quantity_text out = {0};
    int exponent = self->exponent - (self->exponent % 3 + 3) % 3;
    char *end = write_digits(out.text, self, exponent);
    size_t suffix = (size_t)(exponent - NANO) / 3;
    /* Beyond the last suffix Go writes none, which changes the value. An exponent keeps it. */
    if (suffix >= COUNT_OF(decimal_suffixes) ||
        (self->format == QUANTITY_EXPONENT && exponent != 0))
        snprintf(end, (size_t)(out.text + sizeof out.text - end), "e%d", exponent);
    else
        *end = decimal_suffixes[suffix][0];
    return out;
}
