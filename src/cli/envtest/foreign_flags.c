#include "envtest.h"

#include "../commands.h"
#include "../flags.h"
#include "log.h"

#include <stdio.h>

/* envtest reads this to learn which flags it may pass. */
static int print_help(const foreign_flag *flags, const char *program) {
    printf("This is listwatch " LISTWATCH_VERSION ", standing in for %s under envtest.\n\nFlags:\n",
           program);
    for (const foreign_flag *each = flags; each->name; each++) {
        if (each->value)
            printf("      --%s\n", each->name);
    }
    return EXIT_DONE;
}

static void take(const foreign_flag *flags, const char *name, const char *value) {
    const foreign_flag *found = flags;
    while (found->name && !text_equal(found->name, name))
        found++;
    if (found->value)
        *found->value = value;
    else if (!found->name || (found->agreeable && !text_equal(value, found->agreeable)))
        log_warn("listwatch ignores a flag", LOG_TEXT("flag", name), LOG_TEXT("value", value));
}

int foreign_flags_parse(const foreign_flag *flags, const char *program, int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (text_is_one_of(argv[i], TEXT_LIST("--help", "-h")))
            return print_help(flags, program);
        if (text_equal(argv[i], "--version")) {
            puts("listwatch " LISTWATCH_VERSION);
            return EXIT_DONE;
        }
        if (!*argv[i])
            continue; /* what is left of one of envtest's templates */
        if (*argv[i] != '-')
            return usage_error("envtest", "%s: unexpected argument \"%s\"", program, argv[i]);

        char *value = argv[i] + strspn(argv[i], "-");
        const char *name = strsep(&value, "=");
        if (!value && i + 1 < argc && *argv[i + 1] && *argv[i + 1] != '-')
            value = argv[++i];
        take(flags, name, value ? value : "true");
    }
    return FLAGS_PARSED;
}

const char *foreign_first_item(arena *arena, const char *list) {
    return arena_copy(arena, list, strcspn(list, ","));
}
