/* What is known to be wrong with older releases of etcd. */
#pragma once

#include "buffer.h"

/* Appends the faults that a release such as "3.4.23" has, or nothing. */
void etcd_describe_faults(buffer *out, const char *version);
