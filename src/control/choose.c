/* Which parts a list such as "all,-job" names. Kubernetes has spelled each name in two ways and
 * people spell it in more, so case, hyphens, a plural and a closing "controller" do not count. */
#include "manager.h"

#include "support.h"

#include <ctype.h>
#include <stdio.h>

#define NEEDLESS_ENDING "controller"

enum {
    LONGEST_NAME = 64,
    LONGEST_NAMES = 512,
};

typedef struct list_word {
    const char *text;
    size_t length;
} list_word;

typedef struct bare_name {
    char text[LONGEST_NAME];
} bare_name;

/* Moves `*rest` past the word and its comma; after the last, to NULL. */
static list_word take_word(const char **rest) {
    const char *text = *rest + strspn(*rest, " ");
    size_t length = strcspn(text, ",");
    *rest = text[length] ? text + length + 1 : NULL;
    return (list_word){text, length};
}

static void cut_ending(char *text, const char *ending) {
    size_t length = strlen(text);
    if (length > strlen(ending) && same_text(text + length - strlen(ending), ending))
        text[length - strlen(ending)] = '\0';
}

static bare_name bare_name_of(list_word word) {
    bare_name name = {""};
    size_t length = 0;
    for (size_t i = 0; i < word.length && length + 1 < sizeof name.text; i++) {
        if (!strchr("-_ ", word.text[i]))
            name.text[length++] = (char)tolower((unsigned char)word.text[i]);
    }
    cut_ending(name.text, NEEDLESS_ENDING);
    cut_ending(name.text, "s");
    return name;
}

static bool is_one_of(list_word word, const char *names) {
    while (names) {
        if (same_text(bare_name_of(word).text, bare_name_of(take_word(&names)).text))
            return true;
    }
    return false;
}

static lw_error *unknown_name(list_word word) {
    char names[LONGEST_NAMES] = "all, none, scheduler";
    for (const control_part *part = control_controllers; part->name; part++) {
        size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, ", %s", part->name);
    }
    return lw_error_new(LW_ERROR_BAD_INPUT, "\"%.*s\" is not one of: %s", (int)word.length,
                        word.text, names);
}

/* Marks the controllers that `word` stands for. */
static lw_error *mark(bool *marks, list_word word) {
    bool is_all = is_one_of(word, "all,*");
    bool is_known = is_all || is_one_of(word, "none");
    for (size_t i = 0; control_controllers[i].name; i++) {
        const control_part *part = &control_controllers[i];
        if (is_all || is_one_of(word, part->name) || is_one_of(word, part->other_names))
            marks[i] = is_known = true;
    }
    return is_known ? NULL : unknown_name(word);
}

lw_error *manager_choose(manager_options *options, bool *has_scheduler, const char *list) {
    bool is_named[MANAGER_MOST_PARTS] = {0};
    bool is_left_out[MANAGER_MOST_PARTS] = {0};
    bool names_any = false;
    while (list) {
        list_word word = take_word(&list);
        bool leaves_out = *word.text == '-';
        word = (list_word){word.text + leaves_out, word.length - leaves_out};
        names_any |= !leaves_out;
        if (is_one_of(word, control_schedulers->name)) {
            *has_scheduler = !leaves_out;
            continue;
        }
        lw_error *err = mark(leaves_out ? is_left_out : is_named, word);
        if (err)
            return err;
    }
    for (size_t i = 0; control_controllers[i].name; i++) {
        if ((is_named[i] || !names_any) && !is_left_out[i])
            options->parts[options->part_count++] = &control_controllers[i];
    }
    return NULL;
}

void manager_add_all(manager_options *options, const control_part *parts) {
    for (const control_part *part = parts; part->name; part++)
        options->parts[options->part_count++] = part;
}
