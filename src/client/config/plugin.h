/* Credential plugins: a kubeconfig's `exec`. */
#pragma once

#include "config/config.h"

/* Runs the plugin and gives the `status` of its ExecCredential, which has a token or a certificate
 * and its key. The plugin shares this process's standard error, and is killed if `ctx` ends. */
lw_error *plugin_run(json **out, arena *arena, lw_context *ctx, const config *config,
                     bytes authority);
