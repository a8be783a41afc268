/* --log-level and --log-format, for the commands that keep running. */
#pragma once

#include "flags.h"

/* For a command line's `more_flags`. */
extern const flag log_flags[];

/* Starts the log as those flags say. FLAGS_PARSED, or the exit status after a complaint. */
int log_flags_apply(const char *command, const char *default_level);
