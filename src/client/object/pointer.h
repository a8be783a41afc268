/* The steps of a JSON Pointer, read in place. */
#pragma once

#include "text.h"

/* Reads the step at *pointer, still escaped, and moves past it. False unless one begins there. */
static inline bool pointer_next(const char **pointer, bytes *step) {
    if (**pointer != '/')
        return false;
    const char *start = *pointer + 1;
    *pointer = strchrnul(start, '/');
    *step = (bytes){start, (size_t)(*pointer - start)};
    return true;
}

/* Removes the first character of a step that is not empty, and returns what it stands for. */
static inline char pointer_take_character(bytes *step) {
    const char *at = step->data;
    bool is_escape = at[0] == '~' && (at[1] == '0' || at[1] == '1');
    size_t length = is_escape ? 2 : 1;
    *step = (bytes){at + length, step->length - length};
    return is_escape && at[1] == '1' ? '/' : at[0];
}

/* SIZE_MAX unless the step is a number without a leading zero. */
static inline size_t pointer_index(bytes step) {
    const size_t most_digits = 9;
    if (step.length == 0 || step.length > most_digits || (step.data[0] == '0' && step.length > 1))
        return SIZE_MAX;
    size_t index = 0;
    for (size_t i = 0; i < step.length; i++) {
        if (step.data[i] < '0' || step.data[i] > '9')
            return SIZE_MAX;
        index = index * 10 + (size_t)(step.data[i] - '0');
    }
    return index;
}
