/* A server, and the control plane that runs beside it in this process. */
#pragma once

#include "serve_options.h"

typedef struct local_cluster {
    server *server;
    lw_client *client; /* NULL without a control plane */
    control_plane control;
} local_cluster;

/* Once it returns, the nodes have registered and the kubeconfigs are written. `options` must
 * outlive the cluster. */
lw_error *local_cluster_start(local_cluster *out, const serve_options *options);

lw_error *local_cluster_stop(local_cluster *self);
