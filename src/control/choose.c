/* Which parts a list such as "all,-job" names. */
#include "manager.h"

#include <stdio.h>
#include <string.h>

enum {
    LONGEST_NAMES = 512
};

typedef struct list_word {
    const char *text;
    size_t length;
} list_word;

static bool word_is(list_word word, const char *name) {
    return strlen(name) == word.length && strncmp(word.text, name, word.length) == 0;
}

static lw_error *unknown_name(list_word word, const control_part *offered) {
    char names[LONGEST_NAMES] = "all, none";
    for (const control_part *part = offered; part->name; part++) {
        size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, ", %s", part->name);
    }
    return lw_error_new(LW_ERROR_BAD_INPUT, "\"%.*s\" is not one of: %s", (int)word.length,
                        word.text, names);
}

/* Marks the parts that `word` stands for. */
static lw_error *mark(bool *marks, list_word word, const control_part *offered) {
    bool is_all = word_is(word, "all") || word_is(word, "*");
    bool is_known = is_all || word_is(word, "none");
    for (size_t i = 0; offered[i].name; i++) {
        if (is_all || word_is(word, offered[i].name))
            marks[i] = is_known = true;
    }
    return is_known ? NULL : unknown_name(word, offered);
}

lw_error *manager_choose(manager_options *options, const control_part *offered, const char *list) {
    bool is_named[MANAGER_MOST_PARTS] = {0};
    bool is_left_out[MANAGER_MOST_PARTS] = {0};
    bool names_any = false;
    for (const char *at = list; at;) {
        at += strspn(at, " ");
        bool leaves_out = *at == '-';
        list_word word = {at + leaves_out, strcspn(at + leaves_out, ",")};
        at = word.text[word.length] ? word.text + word.length + 1 : NULL;
        names_any |= !leaves_out;
        lw_error *err = mark(leaves_out ? is_left_out : is_named, word, offered);
        if (err)
            return err;
    }
    for (size_t i = 0; offered[i].name; i++) {
        if ((is_named[i] || !names_any) && !is_left_out[i])
            options->parts[options->part_count++] = &offered[i];
    }
    return NULL;
}
