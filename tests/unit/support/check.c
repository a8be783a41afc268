#include "check.h"

void check_ok(lw_error *err, const char *file, int line) {
    if (!err)
        return;
    print_error("unexpected error: %s: %s\n", lw_error_reason(err), lw_error_message(err));
    lw_error_free(err);
    _fail(file, line);
}

void check_error(lw_error *err, const char *reason, const char *words, const char *file, int line) {
    bool matches = lw_error_is(err, reason) && strstr(lw_error_message(err), words);
    if (!matches)
        print_error("expected %s with \"%s\", got %s: %s\n", reason, words,
                    err ? lw_error_reason(err) : "success", lw_error_message(err));
    lw_error_free(err);
    if (!matches)
        _fail(file, line);
}

void check_json(const json *value, const char *expected, const char *file, int line) {
    arena scratch = {0};
    const json *wanted = json_build(&scratch, expected);
    bool matches = wanted && json_equals(value, wanted);
    if (!matches)
        print_error("expected %s\n     got %s\n",
                    wanted ? json_to_text(&scratch, wanted) : expected,
                    json_to_text(&scratch, value));
    arena_free(&scratch);
    if (!matches)
        _fail(file, line);
}
