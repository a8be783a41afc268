#include "flags.h"

#include "buffer.h"
#include "commands.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    HELP_COLUMN = 32
};

typedef struct unit {
    const char *suffix;
    int64_t worth;
} unit;

static const unit time_units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}, {0}};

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
        total += number * (double)found->worth;
        text = end + strlen(found->suffix);
    } while (*text);

    if (total >= 0x1p62)
        return false;
    *out = (int64_t)total;
    return true;
}

/* Returns what was expected, or NULL if `value` is that. */
static const char *assign(const flag *target, const char *value) {
    int64_t number = 0;
    bool is_number = text_to_int64(value, &number) && number >= 0;
    if (target->on) {
        *target->on = text_equal(value, "true");
        return *target->on || text_equal(value, "false") ? NULL : "true or false";
    }
    if (target->number) {
        *target->number = number;
        return is_number ? NULL : "a whole number";
    }
    if (target->milliseconds) {
        *target->milliseconds = 0;
        bool is_valid =
            text_equal(value, "0") || parse_amount(value, time_units, target->milliseconds);
        return is_valid ? NULL : "a duration such as 90s or 5m";
    }
    if (target->byte_count) {
        *target->byte_count = number;
        bool is_valid = is_number || parse_amount(value, size_units, target->byte_count);
        return is_valid ? NULL : "a size such as 64Mi";
    }
    *target->text = value;
    return NULL;
}

static void print_flags(const flag *flags) {
    for (const flag *each = flags; each && each->name; each++) {
        int width = each->letter ? printf("  -%c, ", each->letter) : printf("      ");
        width += printf("--%s %s", each->name, each->value_name ? each->value_name : "");
        printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", each->help);
    }
}

static int print_help(const command_line *line) {
    printf("Usage: listwatch %s [FLAGS]%s%s\n\n%s\n\nFlags:\n", line->command,
           line->arguments ? " " : "", line->arguments ? line->arguments : "", line->about);
    print_flags(line->flags);
    print_flags(line->more_flags);
    return EXIT_DONE;
}

/* `spelling` is --name or -n. */
static const flag *find_flag(const flag *flags, bytes spelling) {
    bool is_long = spelling.data[1] == '-';
    for (const flag *each = flags; each && each->name; each++) {
        if (is_long
                ? bytes_equal(bytes_of(each->name), (bytes){spelling.data + 2, spelling.length - 2})
                : each->letter == spelling.data[1])
            return each;
    }
    return NULL;
}

/* Reads the flag at **cursor, and moves on to its value if that is the next argument. */
static int parse_flag(const command_line *line, char ***cursor) {
    const char *argument = **cursor;
    bytes spelling = {argument, argument[1] == '-' ? strcspn(argument, "=") : 2};
    int width = (int)spelling.length;
    const flag *found = find_flag(line->flags, spelling);
    if (!found)
        found = find_flag(line->more_flags, spelling);
    if (!found)
        return usage_error(line->command, "unknown flag %.*s", width, argument);

    const char *value = argument + spelling.length;
    if (*value == '=')
        value++;
    else if (*value == '\0')
        value = found->on ? "true" : *++*cursor;
    if (!value)
        return usage_error(line->command, "%.*s needs %s", width, argument, found->value_name);

    const char *expected = assign(found, value);
    if (expected)
        return usage_error(line->command, "%.*s takes %s, not \"%s\"", width, argument, expected,
                           value);
    return FLAGS_PARSED;
}

int flags_parse(command_line *line, int argc, char **argv) {
    line->words = argv;
    bool only_words_follow = false;
    for (char **cursor = argv; cursor < argv + argc && !line->rest; cursor++) {
        int status = FLAGS_PARSED;
        if (only_words_follow || (*cursor)[0] != '-' || (*cursor)[1] == '\0')
            line->words[line->word_count++] = *cursor;
        else if (text_equal(*cursor, "--") && line->takes_command)
            line->rest = cursor + 1;
        else if (text_equal(*cursor, "--"))
            only_words_follow = true;
        else if (text_equal(*cursor, "--help") || text_equal(*cursor, "-h"))
            status = print_help(line);
        else
            status = parse_flag(line, &cursor);
        if (status != FLAGS_PARSED)
            return status;
    }

    if (line->rest && !*line->rest)
        return usage_error(line->command, "a command must follow --");
    if (line->word_count < line->least_words)
        return usage_error(line->command, "expected %s", line->arguments);
    if (line->word_count > line->most_words)
        return usage_error(line->command, "unexpected argument \"%s\"",
                           line->words[line->most_words]);
    return FLAGS_PARSED;
}
