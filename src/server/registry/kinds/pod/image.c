#include "registry/kinds/pod/image.h"

#include "text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define LOWER DIGITS "abcdefghijklmnopqrstuvwxyz"
#define HOST_CHARACTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ.-:[]"

enum {
    LONGEST_NAME = 255,
    SHA256_DIGITS = 64,
    SHA384_DIGITS = 96,
    SHA512_DIGITS = 128,
};

/* Runs of lower-case letters and digits, joined by one of / . _ __ or by any number of dashes. */
static bool is_path(const char *next, const char *end) {
    for (;;) {
        size_t run = strspn(next, LOWER);
        next += run;
        if (run == 0 || next >= end)
            return run > 0;
        if (*next == '-')
            next += strspn(next, "-");
        else if (text_starts_with(next, "__"))
            next += 2;
        else if (strchr("/._", *next))
            next++;
        else
            return false;
    }
}

static bool is_hex(const char *text, size_t length) {
    return strspn(text, HEX_DIGITS) == length && !text[length];
}

static bool is_digest(const char *text) {
    const char *colon = strchr(text, ':');
    return (text_starts_with(text, "sha256:") && is_hex(colon + 1, SHA256_DIGITS)) ||
           (text_starts_with(text, "sha384:") && is_hex(colon + 1, SHA384_DIGITS)) ||
           (text_starts_with(text, "sha512:") && is_hex(colon + 1, SHA512_DIGITS));
}

static const char *skip_host(const char *reference) {
    const char *end = reference + strspn(reference, HOST_CHARACTERS);
    bool is_host =
        *end == '/' && end > reference && !strchr(".-:", *reference) && !strchr(".-:", end[-1]);
    return is_host ? end + 1 : reference;
}

static bool has_tag_or_digest(const char *reference) {
    const char *slash = strrchr(reference, '/');
    return strpbrk(slash ? slash : reference, ":@") != NULL;
}

bool image_is_latest(const char *reference) {
    if (has_tag_or_digest(reference) && !strstr(reference, ":latest"))
        return false;
    const char *path = skip_host(reference);
    const char *suffix = path + strcspn(path, ":@");
    bool says_latest = !*suffix || text_equal(suffix, ":latest") ||
                       (text_starts_with(suffix, ":latest@") && is_digest(strchr(suffix, '@') + 1));
    return says_latest && suffix - reference <= LONGEST_NAME && is_path(path, suffix) &&
           !is_hex(reference, SHA256_DIGITS);
}
