#include "options.h"

#include <string.h>

lw_error *options_read(void *out, size_t size, const void *given) {
    memset(out, 0, size);
    if (!given)
        return NULL;

    size_t given_size = *(const size_t *)given;
    /* The size of a pointer, given by mistake, would otherwise drop every option in silence. */
    if (given_size <= sizeof given_size)
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "the options' size is not set to that of their struct");
    for (size_t i = size; i < given_size; i++) {
        if (((const char *)given)[i] != 0)
            return lw_error_new(LW_ERROR_BAD_INPUT, "an option is newer than this library");
    }
    memcpy(out, given, given_size < size ? given_size : size);
    return NULL;
}
