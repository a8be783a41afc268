/* The command line of `serve` and `up`. */
#pragma once

#include "arena.h"
#include "control_plane.h"
#include "server.h"

typedef struct serve_options {
    server_options server;
    control_plan control;
    char **command; /* ends with NULL, or is NULL */
} serve_options;

/* `name` is "serve" or "up". Returns FLAGS_PARSED, having started the log; or the exit status. */
int serve_options_parse(serve_options *out, arena *arena, const char *name, int argc, char **argv);
