/* Field selectors: terms such as a=b, a==b and a!=b, between commas. Space is significant, empty
 * terms are skipped, and in a value a backslash escapes a comma, an equals sign or itself. */
#include "selector.h"

#include "errors.h"

/* Ends the term that starts at `text`, and returns the next one or NULL. */
static char *cut_term(char *text) {
    for (char *at = text; *at; at++) {
        if (*at == '\\' && at[1]) {
            at++;
        } else if (*at == ',') {
            *at = '\0';
            return at + 1;
        }
    }
    return NULL;
}

static lw_error *unescape(char *value, const char *key) {
    char *out = value;
    for (const char *at = value; *at; at++) {
        const char *problem = *at == '=' ? "an equals sign must be escaped" : NULL;
        if (*at == '\\' && (!*++at || !strchr("\\,=", *at)))
            problem = "a backslash may only escape a comma, an equals sign or itself";
        if (problem)
            return lw_error_new(LW_ERROR_BAD_INPUT,
                                "invalid field selector: in the value of \"%s\", %s", key, problem);
        *out++ = *at;
    }
    *out = '\0';
    return NULL;
}

/* Cuts `text` up in place. */
static lw_error *add_term(selector *self, const char **values, char *text) {
    char *equals = strchr(text, '=');
    if (!equals)
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "invalid field selector: \"%s\" has none of =, == and !=", text);

    bool is_negated = equals > text && equals[-1] == '!';
    char *value = equals + (!is_negated && equals[1] == '=' ? 2 : 1);
    equals[is_negated ? -1 : 0] = '\0';
    if (*text || *value) { /* an operator alone asks for nothing */
        values[self->count] = value;
        self->requirements[self->count] = (requirement){
            .key = text,
            .operation = is_negated ? SELECTOR_NOT_IN : SELECTOR_IN,
            .values = &values[self->count],
            .value_count = 1,
        };
        self->count++;
    }
    return unescape(value, text);
}

lw_error *selector_parse_fields(selector *out, arena *arena, const char *text) {
    *out = (selector){0};
    if (text_is_empty(text))
        return NULL;

    size_t most = 1;
    for (const char *at = text; *at; at++)
        most += *at == ',';
    selector parsed = {arena_zeroed(arena, most, sizeof *parsed.requirements)};
    const char **values = arena_zeroed(arena, most, sizeof *values);
    char *term = arena_string(arena, text);
    if (!parsed.requirements || !values || !term)
        return error_out_of_memory();

    while (term) {
        char *next = cut_term(term);
        lw_error *err = *term ? add_term(&parsed, values, term) : NULL;
        if (err)
            return err;
        term = next;
    }
    *out = parsed;
    return NULL;
}
