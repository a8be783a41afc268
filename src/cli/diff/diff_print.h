/* A diff for people to read: + added, - removed, ~ changed. */
#pragma once

#include "diff.h"

/* Appends indented lines. Long values are cut down to the part that differs. */
void diff_print(buffer *out, const diff_change *changes);
