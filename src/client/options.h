/* Public options structs begin with their size, so that a program and a library of different ages
 * can work together. A new member goes at the end, and must leave no padding after it. */
#pragma once

#include <listwatch/error.h>
#include <stddef.h>

/* Fills `out` from `given`, which may be NULL, shorter (the rest is zero) or longer (the rest must
 * be zero). */
lw_error *options_read(void *out, size_t size, const void *given);

#define OPTIONS_READ(out, given) options_read(out, sizeof *(out), 1 ? (given) : (out))
