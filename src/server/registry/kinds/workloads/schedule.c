#include "registry/kinds/workloads/schedule.h"

#include "text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#define DIGITS "0123456789"
#define SPACES " \t\n\v\f\r"
#define ZONE_DATABASE "/usr/share/zoneinfo"

enum {
    NAME_LENGTH = 3,
    LONGEST_ZONE_PART = 14,
};

typedef struct cron_field {
    long least;
    long most;
    const char *names; /* of three letters each, from `least` on */
    const char *advice;
} cron_field;

static const cron_field cron_fields[] = {
    {0, 59, "", "minutes must be *, or from 0 to 59, in lists, ranges and steps"},
    {0, 23, "", "hours must be *, or from 0 to 23, in lists, ranges and steps"},
    {1, 31, "", "days of the month must be *, or from 1 to 31, in lists, ranges and steps"},
    {1, 12, "janfebmaraprmayjunjulaugsepoctnovdec",
     "months must be *, or from 1 to 12 or JAN to DEC, in lists, ranges and steps"},
    {0, 6, "sunmontuewedthufrisat",
     "days of the week must be *, or from 0 to 6 or SUN to SAT, in lists, ranges and steps"},
};

/* These two return a negative number if there is none. */

static long read_number(const char **next) {
    *next += **next == '+';
    size_t length = strspn(*next, DIGITS);
    long number = length > 0 ? strtol(*next, NULL, 10) : -1;
    *next += length;
    return number;
}

static long read_value(const char **next, const cron_field *field) {
    long value = field->least;
    for (const char *name = field->names; *name; name += NAME_LENGTH, value++) {
        if (strncasecmp(*next, name, NAME_LENGTH) == 0) {
            *next += NAME_LENGTH;
            return value;
        }
    }
    return read_number(next);
}

/* Such as 5, *, 1-5 or MON-FRI, with perhaps a slash and a step after it. */
static bool read_range(const char **next, const cron_field *field) {
    if (**next == '*' || **next == '?') {
        ++*next;
        if (**next == '-') /* the reference passes over an end here */
            *next += strcspn(*next, "/," SPACES);
    } else {
        long first = read_value(next, field);
        long last = first;
        if (**next == '-') {
            ++*next;
            last = read_value(next, field);
        }
        if (first < field->least || last < first || last > field->most)
            return false;
    }
    if (**next != '/')
        return true;
    ++*next;
    return read_number(next) > 0;
}

static bool ends_field(char next) {
    return !next || strchr(SPACES, next);
}

static bool read_field(const char **next, const cron_field *field) {
    for (;;) {
        *next += strspn(*next, ",");
        if (ends_field(**next))
            return true;
        if (!read_range(next, field) || (**next != ',' && !ends_field(**next)))
            return false;
    }
}

/* As Go writes one: 90s, 1h30m, 1.5h. */
static bool is_duration(const char *text) {
    text += *text == '+' || *text == '-';
    if (text_equal(text, "0"))
        return true;
    do {
        size_t digits = strspn(text, DIGITS);
        text += digits;
        if (*text == '.') {
            size_t fraction = strspn(++text, DIGITS);
            digits += fraction;
            text += fraction;
        }
        const char *const *unit = TEXT_LIST("ns", "us", "µs", "μs", "ms", "s", "m", "h");
        while (*unit && !text_starts_with(text, *unit))
            unit++;
        if (digits == 0 || !*unit)
            return false;
        text += strlen(*unit);
    } while (*text);
    return true;
}

const char *name_check_schedule(const char *schedule) {
    static const char every[] = "@every ";
    static const char wrong_count[] = "must have five fields: minute, hour, day, month, weekday";
    if (strstr(schedule, "TZ"))
        return "cannot use TZ or CRON_TZ in schedule, use timeZone field instead";
    if (text_starts_with(schedule, every))
        return is_duration(schedule + strlen(every)) ? NULL : "needs a duration, such as 1h30m";
    if (*schedule == '@')
        return text_is_one_of(schedule, TEXT_LIST("@yearly", "@annually", "@monthly", "@weekly",
                                                  "@daily", "@midnight", "@hourly"))
                   ? NULL
                   : "must be @yearly, @monthly, @weekly, @daily, @hourly or @every";

    for (size_t i = 0; i < COUNT_OF(cron_fields); i++) {
        schedule += strspn(schedule, SPACES);
        if (!*schedule)
            return wrong_count;
        if (!read_field(&schedule, &cron_fields[i]))
            return cron_fields[i].advice;
    }
    return schedule[strspn(schedule, SPACES)] ? wrong_count : NULL;
}

/* No part of such a name can lead out of the database. */
static bool has_zone_form(const char *name) {
    for (;; name++) {
        size_t length =
            strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_+-" DIGITS);
        if (length == 0 || length > LONGEST_ZONE_PART || *name == '-')
            return false;
        name += length;
        if (*name != '/')
            return !*name;
    }
}

const char *name_check_time_zone(const char *name) {
    static const char unknown[] = "unknown time zone; use an IANA name, such as Europe/Paris";
    char path[PATH_MAX];
    if (!has_zone_form(name) || strcasecmp(name, "Local") == 0 ||
        snprintf(path, sizeof path, ZONE_DATABASE "/%s", name) >= (int)sizeof path)
        return unknown;
    struct stat entry;
    if (stat(ZONE_DATABASE, &entry) != 0)
        return NULL;
    return stat(path, &entry) == 0 && S_ISREG(entry.st_mode) ? NULL : unknown;
}
