/* How every client subcommand finds its cluster. */
#pragma once

#include "buffer.h"
#include "flags.h"

#include <listwatch/client.h>

/* --kubeconfig and --context, for a command line's `more_flags`. */
extern const flag cluster_flags[];

/* A client for what those flags chose. The server's warnings go to standard error. */
lw_error *cluster_connect(lw_client **out);

/* What -n gave, or else the context's. */
const char *cluster_namespace(const lw_client *client, const char *given);

/* Reads a line's words as RESOURCE [NAME] or RESOURCE/NAME. What is absent is NULL. Returns
 * FLAGS_PARSED, or the exit status after a complaint. */
int cluster_parse_object(const char **resource, const char **name, const command_line *line);

/* Appends the field selector for one name; nothing for NULL. */
void cluster_select_name(buffer *out, const char *name);
