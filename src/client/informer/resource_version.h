#pragma once

#include "text.h"

/* Versions of one resource are ordered if both are decimal numbers, of whatever length. An
 * extension server's may be anything else, and then nothing is older than anything. */
static inline bool version_is_ordered(const char *version) {
    return version[0] >= '1' && version[0] <= '9' && !version[strspn(version, "0123456789")];
}

static inline bool version_is_older(const char *version, const char *other) {
    if (!version_is_ordered(version) || !version_is_ordered(other))
        return false;
    size_t length = strlen(version);
    size_t other_length = strlen(other);
    return length != other_length ? length < other_length : strcmp(version, other) < 0;
}

static inline bool version_has_reached(const char *version, const char *goal) {
    return text_equal(version, goal) || version_is_older(goal, version);
}
