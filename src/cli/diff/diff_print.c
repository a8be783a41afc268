#include "diff_print.h"

#include "../terminal.h"
#include "excerpt.h"
#include "yaml/yaml.h"

#define INDENT "  "
#define BLOCK_INDENT "      "
#define MASK "(masked)"

enum {
    LINE_WIDTH = 100,
    LONGEST_VALUE = 120,  /* in bytes; the rest is cut */
    LEADING_CONTEXT = 30, /* bytes that are kept before the first difference */
    CONTEXT_LINES = 1,
    MOST_BLOCK_LINES = 60,
    /* Two texts are matched line by line if that takes a table of no more cells than this. */
    MOST_MATCH_CELLS = 1 << 20,
};

typedef struct mark {
    const char *sign;
    style style;
} mark;

static const mark marks[] = {
    [DIFF_ADDED] = {"+", STYLE_GREEN},
    [DIFF_CHANGED] = {"~", STYLE_YELLOW},
    [DIFF_REMOVED] = {"-", STYLE_RED},
    [DIFF_REORDERED] = {"~", STYLE_YELLOW},
};
static const mark unchanged = {" ", STYLE_FAINT};

/* Lines under a path */

/* If it is long: the part that begins a little before `focus`. */
static const char *excerpt(arena *arena, const char *text, size_t focus) {
    bool skips = strlen(text) > LONGEST_VALUE && focus > LEADING_CONTEXT;
    return excerpt_of(arena, text, skips ? focus - LEADING_CONTEXT : 0, LONGEST_VALUE);
}

/* It counts the lines that it has no more room for. */
typedef struct block {
    buffer *out;
    arena *arena;
    size_t count;
} block;

static void block_add(block *self, mark how, const char *text, size_t focus) {
    if (++self->count > MOST_BLOCK_LINES)
        return;
    buffer_append_text(self->out, BLOCK_INDENT);
    terminal_printf(self->out, how.style, "%s %s", how.sign, excerpt(self->arena, text, focus));
    terminal_end_line(self->out);
}

static void block_finish(const block *self) {
    if (self->count <= MOST_BLOCK_LINES)
        return;
    terminal_printf(self->out, STYLE_FAINT, BLOCK_INDENT "  … and %zu more lines",
                    self->count - MOST_BLOCK_LINES);
    terminal_end_line(self->out);
}

typedef struct lines {
    const char **each;
    size_t count;
} lines;

static lines split_lines(arena *arena, const char *text) {
    size_t most = 1;
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        most++;
    lines all = {arena_zeroed(arena, most, sizeof *all.each)};
    for (char *rest = arena_string(arena, text); !text_is_empty(rest);)
        all.each[all.count++] = strsep(&rest, "\n");
    return all;
}

/* A text as it is, and anything else as YAML. */
static lines lines_of(arena *arena, const json *value) {
    if (!value || json_is(value, JSON_STRING))
        return split_lines(arena, json_text(value));
    buffer yaml = {0};
    yaml_write(&yaml, value);
    lines all = split_lines(arena, buffer_text(&yaml));
    buffer_free(&yaml);
    return all;
}

static void add_lines(block *self, mark how, const char *const *each, size_t count) {
    for (size_t i = 0; i < count; i++)
        block_add(self, how, each[i], 0);
}

/* Two texts, line by line */

/* Cell (i, j) is the most lines that the texts have in common, in order, from i and j on. */
static uint16_t *tabulate_common(arena *arena, lines old, lines new) {
    size_t width = new.count + 1;
    uint16_t *common = arena_zeroed(arena, (old.count + 1) * width, sizeof *common);
    for (size_t i = old.count; i-- > 0;) {
        for (size_t j = new.count; j-- > 0;) {
            uint16_t *cell = &common[i * width + j];
            if (text_equal(old.each[i], new.each[j]))
                *cell = cell[width + 1] + 1;
            else
                *cell = cell[width] > cell[1] ? cell[width] : cell[1];
        }
    }
    return common;
}

static void add_unchanged(block *self, const char *const *each, size_t count) {
    if (count <= 2 * CONTEXT_LINES + 1) {
        add_lines(self, unchanged, each, count);
        return;
    }
    add_lines(self, unchanged, each, CONTEXT_LINES);
    block_add(self, unchanged, "⋮", 0);
    add_lines(self, unchanged, each + count - CONTEXT_LINES, CONTEXT_LINES);
}

static void add_matched(block *self, lines old, lines new) {
    size_t width = new.count + 1;
    bool is_small = (old.count + 1) * width <= MOST_MATCH_CELLS;
    const uint16_t *common = is_small ? tabulate_common(self->arena, old, new) : NULL;
    size_t focus = 0;
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        size_t same = 0;
        while (i + same<old.count &&new.count> j + same &&
               text_equal(old.each[i + same], new.each[j + same]))
            same++;
        if (same > 0) {
            add_unchanged(self, old.each + i, same);
            i += same;
            j += same;
        } else if (j == new.count ||
                   (i < old.count &&
                    (!common || common[(i + 1) * width + j] >= common[i * width + j + 1]))) {
            focus = j < new.count ? excerpt_first_difference(old.each[i], new.each[j]) : 0;
            block_add(self, marks[DIFF_REMOVED], old.each[i++], focus);
        } else {
            block_add(self, marks[DIFF_ADDED], new.each[j],
                      focus < strlen(new.each[j]) ? focus : 0);
            j++;
        }
    }
}

/* False, and nothing added, if they have the same lines. */
static bool add_line_diff(block *self, lines old, lines new) {
    size_t head = 0;
    size_t tail = 0;
    size_t shorter = old.count < new.count ? old.count : new.count;
    while (head < shorter && text_equal(old.each[head], new.each[head]))
        head++;
    while (head + tail < shorter &&
           text_equal(old.each[old.count - 1 - tail], new.each[new.count - 1 - tail]))
        tail++;
    if (head == old.count && head == new.count)
        return false;

    size_t lead = head < CONTEXT_LINES ? head : CONTEXT_LINES;
    add_lines(self, unchanged, old.each + head - lead, lead);
    add_matched(self, (lines){old.each + head, old.count - head - tail},
                (lines){new.each + head, new.count - head - tail});
    add_lines(self, unchanged, old.each + old.count - tail,
              tail < CONTEXT_LINES ? tail : CONTEXT_LINES);
    return true;
}

/* A change */

static bool has_lines(const json *value) {
    const char *line_end = strchr(json_text(value), '\n');
    return line_end && line_end[1];
}

static bool are_texts(const diff_change *change) {
    return json_is(change->before, JSON_STRING) && json_is(change->after, JSON_STRING);
}

static void print_changed(block *self, const diff_change *change) {
    const char *old = json_to_text(self->arena, change->before);
    const char *new = json_to_text(self->arena, change->after);
    bool is_long_text =
        are_texts(change) && (has_lines(change->before) || has_lines(change->after));
    size_t width = terminal_width(change->path) + terminal_width(old) + terminal_width(new);
    if (!is_long_text && width + sizeof INDENT "~ :  > " <= LINE_WIDTH) {
        terminal_write(self->out, STYLE_RED, old);
        terminal_write(self->out, STYLE_FAINT, " → ");
        terminal_write(self->out, STYLE_GREEN, new);
        terminal_end_line(self->out);
        return;
    }
    terminal_end_line(self->out);
    if (is_long_text && add_line_diff(self, lines_of(self->arena, change->before),
                                      lines_of(self->arena, change->after)))
        return;
    size_t focus = excerpt_first_difference(old, new);
    block_add(self, marks[DIFF_REMOVED], old, focus);
    block_add(self, marks[DIFF_ADDED], new, focus);
}

static void print_whole(block *self, const diff_change *change) {
    const json *value = change->after ? change->after : change->before;
    const mark how = marks[change->step];
    const char *text = json_to_text(self->arena, value);
    bool fits =
        terminal_width(change->path) + terminal_width(text) + sizeof INDENT "+ : " <= LINE_WIDTH;
    if (!has_lines(value) && (fits || json_count(value) == 0)) {
        terminal_write(self->out, how.style, excerpt(self->arena, text, 0));
        terminal_end_line(self->out);
        return;
    }
    terminal_end_line(self->out);
    const lines all = lines_of(self->arena, value);
    add_lines(self, how, all.each, all.count);
}

static void print_change(buffer *out, const diff_change *change) {
    arena scratch = {0};
    block below = {out, &scratch};
    buffer_append_text(out, INDENT);
    terminal_write(out, marks[change->step].style, marks[change->step].sign);
    terminal_printf(out, STYLE_PLAIN, " %s%s: ", change->path,
                    change->step == DIFF_REORDERED ? " (order)" : "");
    if (change->is_masked) {
        terminal_write(out, STYLE_FAINT, change->step == DIFF_CHANGED ? MASK " → " MASK : MASK);
        terminal_end_line(out);
    } else if (change->before && change->after) {
        print_changed(&below, change);
    } else {
        print_whole(&below, change);
    }
    block_finish(&below);
    arena_free(&scratch);
}

void diff_print(buffer *out, const diff_change *changes) {
    if (!changes) {
        terminal_write(out, STYLE_FAINT, INDENT "(nothing but bookkeeping, such as managedFields)");
        terminal_end_line(out);
    }
    for (const diff_change *change = changes; change; change = change->next)
        print_change(out, change);
}
