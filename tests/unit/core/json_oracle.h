/* Jansson, behind a header of its own because its names clash with ours. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool oracle_accepts(const char *text, size_t length);
bool oracle_finds_equal(const char *a, const char *b);
