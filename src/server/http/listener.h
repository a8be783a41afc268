#pragma once

#include <listwatch/error.h>

/* A non-blocking socket that listens at HOST:PORT. A name means its IPv4 address if it has one, and
 * no host means every address of both families. */
lw_error *listener_open(int *out, const char *address);
