#include "units.h"

#include <stdlib.h>

typedef struct unit {
    const char *suffix;
    double worth;
} unit;

static const unit time_units[] = {{"ns", 1e-6}, {"us", 1e-3}, {"µs", 1e-3},   {"ms", 1},
                                  {"s", 1000},  {"m", 60000}, {"h", 3600000}, {0}};

static const unit size_units[] = {
    {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30},  {"Ki", 1 << 10}, {"Mi", 1 << 20},
    {"Gi", 1 << 30},  {"kB", 1000},     {"KB", 1000},      {"MB", 1000000}, {"GB", 1000000000},
    {"k", 1000},      {"M", 1000000},   {"G", 1000000000}, {"B", 1},        {0},
};

/* Adds up one or more numbers, each with a unit. */
static bool parse_amount(const char *text, const unit *units, int64_t *out) {
    double total = 0;
    do {
        size_t digits = strspn(text, "0123456789.");
        char *end = NULL;
        double number = strtod(text, &end);
        const unit *found = units;
        while (found->suffix && !text_starts_with(end, found->suffix))
            found++;
        if (digits == 0 || end != text + digits || !found->suffix)
            return false;
        total += number * found->worth;
        text = end + strlen(found->suffix);
    } while (*text);

    if (total >= 0x1p62)
        return false;
    *out = (int64_t)total;
    return true;
}

bool duration_parse(const char *text, int64_t *milliseconds) {
    return parse_amount(text_equal(text, "0") ? "0s" : text, time_units, milliseconds);
}

bool size_parse(const char *text, int64_t *byte_count) {
    return text_to_int64(text, byte_count) ? *byte_count >= 0
                                           : parse_amount(text, size_units, byte_count);
}
