/* The tokens of JSON without white space, for readers that make no tree of it. The text is from
 * `at` to `end`, and may be anything. A function that reads returns the end of what it has read, or
 * NULL if something else is there. */
#pragma once

#include "json/json.h"
#include "json/plain.h"
#include "json/scan.h"

enum {
    JSON_SAFE_DIGITS = 18 /* cannot overflow 64 bits */
};

/* Moves past `character` if it is next. */
static inline bool json_skip(const char **at, const char *end, char character) {
    if (*at == end || **at != character)
        return false;
    (*at)++;
    return true;
}

static inline const char *json_read_quoted(json_quoted *out, const char *at, const char *end) {
    if (!json_skip(&at, end, '"'))
        return NULL;
    size_t most = (size_t)(end - at);
    size_t length = json_plain_prefix(at, most);
    out->is_plain = true;
    while (length < most && at[length] != '"') {
        out->is_plain = false;
        length += at[length] == '\\' ? 2 : 1;
    }
    out->text = (bytes){at, length};
    return length < most ? at + length + 1 : NULL;
}

/* With its colon, from a text that is being scanned. */
static inline const char *json_scan_key(json_scanner *scanner, json_quoted *out, const char *at) {
    at = json_skip(&at, scanner->end, '"') ? json_scan_string(scanner, out, at) : NULL;
    return at && json_skip(&at, scanner->end, ':') ? at : NULL;
}

/* Reads one character of a json_quoted: a plain one, or one of the common escapes. NUL for any
 * other. */
static inline char json_read_simple_character(const char **at) {
    char character = *(*at)++;
    if (character != '\\')
        return json_is_plain(character) ? character : '\0';
    character = *(*at)++;
    if (character == 'n')
        return '\n';
    return character == '"' || character == '\\' ? character : '\0';
}

/* A word is a number, true, false or null. This only passes the characters that one may have. */
static inline const char *json_word_end(const char *at, const char *end) {
    while (at < end && ((*at >= '0' && *at <= '9') || (*at >= 'a' && *at <= 'z') || *at == '-' ||
                        *at == '+' || *at == '.' || *at == 'E'))
        at++;
    return at;
}

/* True, false, null or a modest natural number. False for any other word. */
static inline bool json_read_simple_word(json *out, bytes word) {
    bool is_true = word.length == strlen("true") && memcmp(word.data, "true", word.length) == 0;
    if (is_true ||
        (word.length == strlen("false") && memcmp(word.data, "false", word.length) == 0)) {
        *out = (json){.type = JSON_BOOLEAN, .boolean = is_true};
        return true;
    }
    if (word.length == strlen("null") && memcmp(word.data, "null", word.length) == 0) {
        *out = (json){.type = JSON_NULL};
        return true;
    }
    if (word.length == 0 || word.length > JSON_SAFE_DIGITS ||
        (*word.data == '0' && word.length > 1))
        return false;
    *out = (json){.type = JSON_INTEGER, .integer = 0};
    for (size_t i = 0; i < word.length; i++) {
        if (word.data[i] < '0' || word.data[i] > '9')
            return false;
        out->integer = out->integer * 10 + (word.data[i] - '0');
    }
    return true;
}
