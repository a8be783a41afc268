#include <listwatch/version.h>

const char *lw_version(void) {
    return LISTWATCH_VERSION;
}
