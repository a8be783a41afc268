#include "api_version.h"

#include "text.h"

#include <stdlib.h>

typedef enum maturity {
    NOT_A_VERSION,
    ALPHA,
    BETA,
    STABLE,
} maturity;

typedef struct version_parts {
    maturity maturity;
    long major;
    long minor;
} version_parts;

static bool take_number(const char **text, long *out) {
    char *end = NULL;
    if (**text < '0' || **text > '9')
        return false;
    *out = strtol(*text, &end, 10);
    *text = end;
    return true;
}

static version_parts split(const char *text) {
    version_parts parts = {STABLE};
    if (*text++ != 'v' || !take_number(&text, &parts.major))
        return (version_parts){NOT_A_VERSION};
    if (!*text)
        return parts;

    parts.maturity = text_starts_with(text, "alpha")  ? ALPHA
                     : text_starts_with(text, "beta") ? BETA
                                                      : NOT_A_VERSION;
    if (parts.maturity != NOT_A_VERSION)
        text += strlen(parts.maturity == ALPHA ? "alpha" : "beta");
    return parts.maturity && take_number(&text, &parts.minor) && !*text
               ? parts
               : (version_parts){NOT_A_VERSION};
}

bool api_version_precedes(const char *a, const char *b) {
    version_parts first = split(a);
    version_parts second = split(b);
    if (first.maturity != second.maturity)
        return first.maturity > second.maturity;
    if (first.major != second.major)
        return first.major > second.major;
    return first.minor != second.minor ? first.minor > second.minor : strcmp(a, b) < 0;
}
