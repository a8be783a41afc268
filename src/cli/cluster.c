#include "cluster.h"

#include "commands.h"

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

/* A resource may have slashes of its own: v1/pods, apps/v1/deployments. */
static char *find_name_slash(char *word) {
    char *slash = strchr(word, '/');
    return slash && slash == strrchr(word, '/') && !text_starts_with(word, "v1/") ? slash : NULL;
}

int cluster_parse_object(const char **resource, const char **name, const command_line *line) {
    *resource = line->word_count > 0 ? line->words[0] : NULL;
    *name = line->word_count > 1 ? line->words[1] : NULL;
    char *slash = *resource ? find_name_slash(line->words[0]) : NULL;
    if (slash && *name)
        return usage_error(line->command, "\"%s\" has a name already", *resource);
    if (slash) {
        *slash = '\0';
        *name = slash + 1;
    }
    return *name && !**name ? usage_error(line->command, "the name is empty") : FLAGS_PARSED;
}

void cluster_select_name(buffer *out, const char *name) {
    if (!name)
        return;
    buffer_append_text(out, "metadata.name=");
    for (const char *at = name; *at; at++)
        buffer_printf(out, "%s%c", strchr("\\,=", *at) ? "\\" : "", *at);
}
