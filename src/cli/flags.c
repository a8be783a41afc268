#include "flags.h"

#include "buffer.h"
#include "commands.h"
#include "units.h"

#include <stdio.h>

enum {
    HELP_COLUMN = 36
};

/* Returns what was expected, or NULL if `value` is that. */
static const char *assign(const flag *target, const char *value) {
    if (target->on) {
        *target->on = text_equal(value, "true");
        return *target->on || text_equal(value, "false") ? NULL : "true or false";
    }
    if (target->number)
        return text_to_int64(value, target->number) && *target->number >= 0 ? NULL
                                                                            : "a whole number";
    if (target->milliseconds)
        return duration_parse(value, target->milliseconds) ? NULL : "a duration such as 90s or 5m";
    if (target->byte_count)
        return size_parse(value, target->byte_count) ? NULL : "a size such as 64Mi";
    if (target->list) {
        buffer_printf(target->list, "%s%s", target->list->length > 0 ? "," : "", value);
        bool has_empty_item =
            !*value || *value == ',' || strstr(value, ",,") || text_ends_with(value, ",");
        return has_empty_item ? "a list with no empty item" : NULL;
    }
    *target->text = value;
    return target->only_text && !text_equal(value, target->only_text) ? target->only_text : NULL;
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
    print_flags(line->log_flags);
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
        found = find_flag(line->log_flags, spelling);
    if (!found)
        return usage_error(line->command, "unknown flag %.*s", width, argument);

    const char *value = argument + spelling.length;
    if (*value == '=')
        value++;
    else if (*value == '\0')
        value = found->on ? "true" : *++*cursor;
    if (!value)
        return usage_error(line->command, "%.*s needs %s", width, argument, found->value_name);

    if (found->was_given)
        *found->was_given = true;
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
        return usage_error(line->command, "unexpected argument \"%s\"%s",
                           line->words[line->most_words],
                           line->takes_command ? "; a command goes after --" : "");
    return FLAGS_PARSED;
}
