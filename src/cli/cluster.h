/* How every client subcommand finds its cluster. */
#pragma once

#include "flags.h"

#include <listwatch/client.h>

/* --kubeconfig and --context, for a command line's `more_flags`. */
extern const flag cluster_flags[];

/* A client for what those flags chose. The server's warnings go to standard error. */
lw_error *cluster_connect(lw_client **out);
