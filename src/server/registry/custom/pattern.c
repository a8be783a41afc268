#include "registry/custom/pattern.h"

#include "alloc.h"
#include "json/json.h"

#include <ctype.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    STEPS_FOR_ANY_TEXT = 2000,
    STEPS_PER_BYTE = 50,
    MOST_HEAP_KIB = 16 * 1024,
    WORKSPACE_SLOTS = 2048,
    LONGEST_MESSAGE = 160,
};

struct pattern {
    pcre2_code *code;
};

/* PCRE2 knows more than Go does, and reads a few things differently. */
typedef struct translator {
    buffer out;
    const char *at;
    bool is_in_class;
    size_t class_start; /* in `out` */
    const char *problem;
} translator;

static void copy(translator *self, size_t length) {
    buffer_append(&self->out, self->at, length);
    self->at += length;
}

static bool is_one_of(char character, const char *choices) {
    return character && strchr(choices, character);
}

/* The search that follows all paths keeps a path for each length of a run of [a-z]+, but only one
 * for a repeated group. */
static void end_class(translator *self) {
    if (*self->at != '+')
        return;
    char *class = alloc_string(buffer_text(&self->out) + self->class_start);
    self->out.length = self->class_start;
    buffer_printf(&self->out, "(?:%s)", class);
    alloc_free(class);
}

/* Go takes the dash of [\w-.] for itself. */
static void copy_named_class(translator *self, size_t length) {
    copy(self, length);
    if (!self->is_in_class) {
        end_class(self);
    } else if (*self->at == '-') {
        buffer_append_char(&self->out, '\\');
        copy(self, 1);
    }
}

static void translate_escape(translator *self) {
    char letter = self->at[1];
    bool is_octal =
        letter == '0' || (is_one_of(letter, "1234567") && is_one_of(self->at[2], "01234567"));
    if (letter == 'Q') {
        const char *end = strstr(self->at, "\\E");
        copy(self, end ? (size_t)(end - self->at) : strlen(self->at));
        self->at += end ? 2 : 0;
        buffer_append_text(&self->out, "\\E");
    } else if (letter == 'v') {
        self->at += 2;
        buffer_append_text(&self->out, "\\x0b");
    } else if (is_one_of(letter, "pP") && self->at[2] == '{' && strchr(self->at, '}')) {
        copy_named_class(self, strcspn(self->at, "}") + 1);
    } else if (is_one_of(letter, "pP") && self->at[2]) {
        copy_named_class(self, 3);
    } else if (is_one_of(letter, "dDsSwW")) {
        copy_named_class(self, 2);
    } else if (is_octal || is_one_of(letter, "aftnrxbBAz") ||
               (isprint((unsigned char)letter) && !isalnum((unsigned char)letter))) {
        copy(self, 2);
    } else {
        self->problem = "invalid escape sequence";
    }
}

static void translate_in_class(translator *self) {
    size_t name_length =
        text_starts_with(self->at, "[:") ? strspn(self->at + 2, "^abcdefghijklmnopqrstuvwxyz") : 0;
    if (name_length > 0 && text_starts_with(self->at + 2 + name_length, ":]")) {
        copy_named_class(self, name_length + strlen("[::]"));
        return;
    }
    if (*self->at == '[')
        buffer_append_char(&self->out, '\\');
    self->is_in_class = *self->at != ']';
    copy(self, 1);
    if (!self->is_in_class)
        end_class(self);
}

static void open_class(translator *self) {
    copy(self, self->at[1] == '^' ? 2 : 1);
    if (is_one_of(*self->at, "]:.=")) {
        buffer_append_char(&self->out, '\\');
        copy(self, 1);
    }
    self->is_in_class = true;
}

/* `rest` follows an opening parenthesis. */
static bool is_plain_group(const char *rest) {
    if (*rest != '?')
        return *rest != '*';
    if (rest[1] == '<')
        return !is_one_of(rest[2], "=!*");
    return text_starts_with(rest, "?P<") || is_one_of(rest[1 + strspn(rest + 1, "imsU-")], ":)");
}

static void translate(translator *self) {
    while (*self->at && !self->problem) {
        if (!self->is_in_class)
            self->class_start = self->out.length;
        if (*self->at == '\\')
            translate_escape(self);
        else if (self->is_in_class)
            translate_in_class(self);
        else if (*self->at == '[')
            open_class(self);
        else if (*self->at == '.')
            copy_named_class(self, 1);
        else if (*self->at == '(' && !is_plain_group(self->at + 1))
            self->problem = "invalid or unsupported Perl syntax";
        else if (is_one_of(*self->at, "*+?") && self->at[1] == '+')
            self->problem = "invalid nested repetition operator";
        else
            copy(self, 1);
    }
}

static void *take_from_heap(size_t size, void *unused) {
    (void)unused;
    return alloc_bytes(size);
}

static void give_to_heap(void *block, void *unused) {
    (void)unused;
    alloc_free(block);
}

static void *take_from_arena(size_t size, void *from) {
    return arena_alloc(from, size);
}

static void leave_in_arena(void *block, void *unused) {
    (void)block;
    (void)unused;
}

/* Without possessive loops, every step of a match counts towards its limit. */
static pcre2_code *compile(arena *arena, const char *text, const char **problem) {
    const uint32_t options =
        PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ANCHORED | PCRE2_DUPNAMES | PCRE2_NO_AUTO_POSSESS;
    pcre2_compile_context *context = pcre2_compile_context_create(
        pcre2_general_context_create(take_from_arena, leave_in_arena, arena));
    int error = 0;
    size_t offset = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &error, &offset, context);
    if (!code) {
        PCRE2_UCHAR message[LONGEST_MESSAGE];
        pcre2_get_error_message(error, message, sizeof message);
        *problem = arena_string(arena, (const char *)message);
    }
    return code;
}

const pattern *pattern_compile(arena *arena, const char *source, const char **problem) {
    translator go = {.at = source};
    translate(&go);
    *problem = go.problem;

    /* Alone first, since the wrapping would mend a)(b. A search is one anchored match, because
     * PCRE2 would start its count anew at each position. */
    pcre2_code *code = go.problem ? NULL : compile(arena, buffer_text(&go.out), problem);
    if (code)
        code = compile(arena, arena_printf(arena, "(?s:.*?)(?:%s)", buffer_text(&go.out)), problem);
    buffer_free(&go.out);
    if (!code)
        return NULL;
    pattern *self = ARENA_NEW(arena, pattern);
    self->code = code;
    return self;
}

/* Backtracking is quicker. Where it runs wild, following all paths at once usually does not. */
static int match(const pattern *self, bytes text, pcre2_match_data *data,
                 pcre2_match_context *limits) {
    PCRE2_SPTR subject = (PCRE2_SPTR)(text.data ? text.data : "");
    int result = pcre2_match(self->code, subject, text.length, 0, 0, data, limits);
    if (result >= PCRE2_ERROR_NOMATCH)
        return result;
    int workspace[WORKSPACE_SLOTS];
    return pcre2_dfa_match(self->code, subject, text.length, 0, PCRE2_DFA_SHORTEST, data, limits,
                           workspace, COUNT_OF(workspace));
}

pattern_verdict pattern_search(const pattern *self, const char *text) {
    buffer subject = {0};
    json_text_to_bytes(&subject, text);
    pcre2_general_context *heap = pcre2_general_context_create(take_from_heap, give_to_heap, NULL);
    pcre2_match_data *data = pcre2_match_data_create(1, heap);
    pcre2_match_context *limits = pcre2_match_context_create(heap);
    pcre2_set_match_limit(limits, (uint32_t)(STEPS_FOR_ANY_TEXT + STEPS_PER_BYTE * subject.length));
    pcre2_set_heap_limit(limits, MOST_HEAP_KIB);

    int result = match(self, buffer_bytes(&subject), data, limits);
    pcre2_match_context_free(limits);
    pcre2_match_data_free(data);
    pcre2_general_context_free(heap);
    buffer_free(&subject);
    return result >= 0                     ? PATTERN_MATCHES
           : result == PCRE2_ERROR_NOMATCH ? PATTERN_DIFFERS
                                           : PATTERN_TOO_COSTLY;
}
