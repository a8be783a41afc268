/* Notes where the outer members lie, and passes over their values unchecked. A function that reads
 * returns the end of what it has read, or NULL to give up. */
#include "json/skim.h"

#include "json/compact.h"

/* A quote ends the string unless an odd number of backslashes stands before it. */
static const char *skim_string(const char *at, const char *end) {
    if (!json_skip(&at, end, '"'))
        return NULL;
    for (const char *quote; (quote = memchr(at, '"', (size_t)(end - at))); at = quote + 1) {
        const char *backslashes = quote;
        while (backslashes[-1] == '\\')
            backslashes--;
        if ((quote - backslashes) % 2 == 0)
            return quote + 1;
    }
    return NULL;
}

static const char *skim_value(const char *at, const char *end) {
    if (*at == '"')
        return skim_string(at, end);
    if (*at != '{' && *at != '[')
        return json_word_end(at, end);
    size_t length = json_container_length((bytes){at, (size_t)(end - at)});
    return length > 0 ? at + length : NULL;
}

/* `parent` has no data for the outermost object. */
static const char *skim_object(buffer *places, const char *at, const char *end, bytes parent) {
    if (!json_skip(&at, end, '{'))
        return NULL;
    if (json_skip(&at, end, '}'))
        return at;
    do {
        const char *value = skim_string(at, end);
        if (!value || !json_skip(&value, end, ':') || value == end)
            return NULL;
        const bytes key = {at + 1, (size_t)(value - at) - strlen("\"\":")};
        if (memchr(key.data, '\\', key.length))
            return NULL;
        at = *value == '{' && !parent.data ? skim_object(places, value, end, key)
                                           : skim_value(value, end);
        if (!at)
            return NULL;
        const json_place place = {parent, key, {value, (size_t)(at - value)}};
        buffer_append(places, &place, sizeof place);
    } while (json_skip(&at, end, ','));
    return json_skip(&at, end, '}') ? at : NULL;
}

bool json_skim(buffer *places, bytes text) {
    if (text.length == 0)
        return false;
    const char *end = text.data + text.length;
    return skim_object(places, text.data, end, (bytes){0}) == end && !places->failed;
}
