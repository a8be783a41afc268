#include "cluster.h"

#include <stdio.h>

static lw_client_options chosen = {
    .size = sizeof chosen,
    .user_agent = "listwatch/" LISTWATCH_VERSION,
};

const flag cluster_flags[] = {
    {"kubeconfig", 0, "FILE", "in place of those in KUBECONFIG, or ~/.kube/config",
     .text = &chosen.kubeconfig},
    {"context", 0, "NAME", "in place of the kubeconfig's current context", .text = &chosen.context},
    {0},
};

static void print_warning(const char *text, void *argument) {
    (void)argument;
    buffer line = {0};
    buffer_append_printable(&line, text);
    fprintf(stderr, "Warning: %s\n", buffer_text(&line));
    buffer_free(&line);
}

lw_error *cluster_connect(lw_client **out) {
    chosen.on_warning = print_warning;
    return lw_client_new(out, &chosen);
}

const char *cluster_namespace(const lw_client *client, const char *given) {
    return text_is_empty(given) ? lw_client_namespace(client) : given;
}

void cluster_select_name(buffer *out, const char *name) {
    if (!name)
        return;
    buffer_append_text(out, "metadata.name=");
    for (const char *at = name; *at; at++)
        buffer_printf(out, "%s%c", strchr("\\,=", *at) ? "\\" : "", *at);
}
