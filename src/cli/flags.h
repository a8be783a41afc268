/* Command lines as kubectl spells them: --name VALUE, --name=VALUE, -n VALUE, -nVALUE and
 * --switch=false, before or after the other words. */
#pragma once

#include "buffer.h"

/* Exactly one of the targets is set. What it holds beforehand is the default. */
typedef struct flag {
    const char *name;
    char letter;            /* 0 for none */
    const char *value_name; /* in the help; NULL for a switch */
    const char *help;

    bool *on;
    const char **text;
    buffer *list;          /* A,B,C; the flag may be repeated. The caller frees it */
    int64_t *number;       /* not negative */
    int64_t *milliseconds; /* from 90s, 5m, 1h30m */
    int64_t *byte_count;   /* from 4096, 64Mi, 1GiB, 500MB */

    const char *only_text; /* unless NULL, the one value that `text` takes */
    bool *was_given;       /* may be NULL */
} flag;

typedef struct command_line {
    const char *command;   /* "store backup" */
    const char *arguments; /* "FILE", for the help */
    const char *about;
    const flag *flags;      /* ends with one that has no name */
    const flag *more_flags; /* likewise, for flags that commands share; may be NULL */
    const flag *log_flags;  /* likewise */
    int least_words;
    int most_words;
    bool takes_command; /* after "--" */

    /* The result. */
    char **words;
    int word_count;
    char **rest; /* what follows "--", ending with NULL; or NULL */
} command_line;

enum {
    FLAGS_PARSED = -1
};

/* FLAGS_PARSED, or the exit status after printing the help or a complaint. Reorders `argv`. */
int flags_parse(command_line *line, int argc, char **argv);
