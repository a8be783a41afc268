/* Holds both paths of the JSON scanner to a reading of the text byte by byte. */
#pragma once

#include "json/plain.h"
#include "json/scan.h"

/* The index of the closing quote of a string that starts at `at`, or at least text.length. */
static inline size_t oracle_string_end(bool *is_plain, bytes text, size_t at) {
    *is_plain = true;
    for (; at < text.length && text.data[at] != '"'; at += text.data[at] == '\\' ? 2 : 1)
        *is_plain &= json_is_plain(text.data[at]);
    return at;
}

static inline bool oracle_is_nearly_plain(bytes text) {
    for (size_t at = 0; at < text.length; at++) {
        bool is_escaped = text.data[at] == '\\' && ++at < text.length;
        bool needs_escape = at == text.length || text.data[at] == '"' || text.data[at] == '\\';
        if (!needs_escape && (is_escaped || !json_is_plain(text.data[at])))
            return false;
    }
    return true;
}

static inline bool scan_path_agrees(bytes text, bool is_portable) {
    json_scanner scanner;
    json_scanner_start(&scanner, text);
    scanner.is_portable = is_portable;
    for (size_t at = 0; at < text.length; at++) {
        if (text.data[at] == '\\')
            return true; /* a reader gives up here */
        if (text.data[at] != '"')
            continue;
        json_quoted string = {0};
        const char *after = json_scan_string(&scanner, &string, text.data + at + 1);
        bool is_plain = false;
        at = oracle_string_end(&is_plain, text, at + 1);
        if (at >= text.length)
            return after == NULL;
        if (after != text.data + at + 1 || string.is_plain != is_plain)
            return false;
    }
    return !json_scanner_refill(&scanner) &&
           scanner.is_nearly_plain == oracle_is_nearly_plain(text);
}

static inline bool scan_agrees(bytes text) {
    return scan_path_agrees(text, false) && scan_path_agrees(text, true);
}
