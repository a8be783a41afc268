#include "local_cluster.h"

#include "alloc.h"
#include "log.h"

enum {
    NODE_PATIENCE_MS = 5000
};

static lw_error *count_new_nodes(lw_context *ctx, lw_client *client, int64_t wanted) {
    const lw_list_options options = {.size = sizeof options, .metadata_only = true};
    lw_watch *watch = NULL;
    lw_error *err = lw_watch_open(&watch, ctx, client, "v1/nodes", &options);
    while (!err && wanted > 0) {
        lw_object *node = NULL;
        lw_event_type type = LW_EVENT_BOOKMARK;
        err = lw_watch_next(&node, &type, ctx, watch);
        if (!err && !node)
            err = lw_error_new(LW_ERROR_CONNECTION, "the watch ended");
        wanted -= type == LW_EVENT_ADDED;
        lw_object_unref(node);
    }
    lw_watch_free(watch);
    return err;
}

/* A courtesy, so that a user's first request finds them. The cluster works without it. */
static void await_nodes(lw_client *client, int64_t count) {
    lw_context *ctx = NULL;
    lw_error *err = lw_context_with_timeout(&ctx, NULL, NODE_PATIENCE_MS);
    if (!err)
        err = count_new_nodes(ctx, client, count);
    if (err)
        log_info("not all nodes have registered yet", LOG_CAUSE(err));
    lw_error_free(err);
    lw_context_free(ctx);
}

static lw_error *start_control_plane(local_cluster *self, const control_plan *plan) {
    const lw_client_options connection = {
        .size = sizeof connection,
        .kubeconfig_text = server_inner_kubeconfig(self->server),
        .user_agent = "listwatch-control/" LISTWATCH_VERSION,
    };
    lw_error *err = lw_client_new(&self->client, &connection);
    if (!err)
        err = control_plane_start(&self->control, self->client, plan);
    if (!err && plan->controllers.node_count > 0)
        await_nodes(self->client, plan->controllers.node_count);
    return err;
}

lw_error *local_cluster_start(local_cluster *out, const serve_options *options) {
    *out = (local_cluster){0};
    lw_error *err = server_start(&out->server, &options->server);
    if (err)
        return err;
    /* Not sooner: LMDB's 2 MiB of zeros would come from the spare room, and all be touched. */
    alloc_keep_spare_room();
    if (!control_plan_is_empty(&options->control))
        err = start_control_plane(out, &options->control);
    if (!err)
        err = server_announce(out->server);
    if (err)
        lw_error_free(local_cluster_stop(out));
    return err;
}

lw_error *local_cluster_stop(local_cluster *self) {
    lw_error *err = control_plane_stop(&self->control);
    lw_client_free(self->client);
    server_stop(self->server);
    return err;
}
