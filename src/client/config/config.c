/* Where the configuration is looked for. */
#include "config/config.h"

#include "errors.h"
#include "file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_KUBECONFIG_BYTES = 64 * 1024 * 1024
};

lw_error *config_set_server(config *self, const char *url, const char *proxy_url) {
    endpoint *server = &self->server;
    lw_error *err = lw_error_wrap(endpoint_parse(server, &self->arena, url), "server");
    if (err)
        return err;
    if (!text_is_one_of(server->scheme, TEXT_LIST("https", "http")))
        return lw_error_new(LW_ERROR_BAD_INPUT, "server: the scheme must be https or http, not %s",
                            server->scheme);

    self->url =
        arena_printf(&self->arena, "%s://%s%s", server->scheme, server->authority, server->path);
    self->tls_server_name = server->address.host;
    return proxy_choose(&self->proxy, &self->arena, proxy_url, server);
}

/* Absolute, because the program may change its folder before a file is read again. */
static lw_error *find_folder(const char **out, arena *arena, const char *path) {
    char current[PATH_MAX] = "";
    if (*path != '/' && !getcwd(current, sizeof current))
        return error_from_errno(errno, "cannot find the current folder");
    char *folder = arena_printf(arena, "%s%s%s", current, *current ? "/" : "", path);
    if (!folder)
        return error_out_of_memory();
    *strrchr(folder, '/') = '\0';
    *out = folder;
    return NULL;
}

static lw_error *merge_text(json *merged, bytes text, const char *path, const char *label) {
    const char *folder = NULL;
    lw_error *err = find_folder(&folder, merged->arena, path);
    return err ? err : lw_error_wrap(kubeconfig_merge(merged, text, label, folder), "%s", label);
}

static lw_error *merge_file(json *merged, const char *path) {
    buffer text = {0};
    lw_error *err = file_read(&text, path, MOST_KUBECONFIG_BYTES);
    if (!err)
        err = merge_text(merged, buffer_bytes(&text), path, path);
    buffer_free(&text);
    return err;
}

static lw_error *merge_if_present(json *merged, const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT ? NULL : merge_file(merged, path);
}

/* `places` is where it looked, for a message. */
static lw_error *merge_all(json *merged, const char **places, const lw_client_options *options) {
    if (!text_is_empty(options->kubeconfig) && options->kubeconfig_text)
        return lw_error_new(LW_ERROR_BAD_INPUT, "give kubeconfig or kubeconfig_text, not both");
    if (options->kubeconfig_text)
        return merge_text(merged, bytes_of(options->kubeconfig_text), ".",
                          *places = "the kubeconfig");
    if (!text_is_empty(options->kubeconfig))
        return merge_file(merged, *places = options->kubeconfig);

    *places = getenv("KUBECONFIG");
    if (text_is_empty(*places)) {
        const char *home = getenv("HOME");
        *places = arena_printf(merged->arena, "%s/.kube/config", home ? home : "~");
        return *places ? merge_if_present(merged, *places) : error_out_of_memory();
    }
    lw_error *err = NULL;
    for (char *rest = arena_string(merged->arena, *places); rest && !err;)
        err = merge_if_present(merged, strsep(&rest, ":"));
    return err;
}

static lw_error *read_pod_namespace(config *self, const char *path) {
    const char *name = getenv("POD_NAMESPACE");
    buffer text = {0};
    lw_error *err = NULL;
    if (text_is_empty(name) && file_exists(path)) {
        err = file_read(&text, path, PATH_MAX);
        name = buffer_text(&text);
    }
    if (name)
        self->namespace_name = arena_copy(&self->arena, name, strcspn(name, " \t\r\n"));
    buffer_free(&text);
    return err;
}

static lw_error *load_from_pod(config *self, const char *host, const char *port, const char *folder,
                               const char *url) {
    arena *arena = &self->arena;
    if (text_is_empty(url))
        url = strchr(host, ':') ? arena_printf(arena, "https://[%s]:%s", host, port)
                                : arena_printf(arena, "https://%s:%s", host, port);
    else if (!text_starts_with(url, "https://"))
        return lw_error_new(LW_ERROR_BAD_INPUT, "a pod's token goes only to an https:// server");
    const char *namespace_path = arena_printf(arena, "%s/namespace", folder);
    self->sources[SOURCE_TOKEN].path = arena_printf(arena, "%s/token", folder);
    self->sources[SOURCE_AUTHORITY].path = arena_printf(arena, "%s/ca.crt", folder);
    if (arena->failed)
        return error_out_of_memory();
    if (!file_exists(self->sources[SOURCE_AUTHORITY].path))
        self->sources[SOURCE_AUTHORITY].path = NULL;

    lw_error *err = config_set_server(self, url, NULL);
    return lw_error_wrap(err ? err : read_pod_namespace(self, namespace_path),
                         "the in-cluster configuration");
}

static void replace_server(json *merged, const char *context_name, const char *url) {
    const json *context = json_get(json_get(merged, "contexts"), context_name);
    json *cluster = json_get(json_get(merged, "clusters"), json_text_at(context, "value.cluster"));
    json_set_text(json_get(cluster, "value"), "server", url);
}

static lw_error *load(config *self, const lw_client_options *options, const char *account_folder) {
    const char *places = NULL;
    json *merged = json_new_object(&self->arena);
    lw_error *err = merged ? merge_all(merged, &places, options) : error_out_of_memory();
    if (err)
        return err;

    const char *name = text_is_empty(options->context) ? json_text_at(merged, "current-context")
                                                       : options->context;
    if (*name && !json_get(json_get(merged, "contexts"), name))
        return lw_error_new(LW_ERROR_BAD_INPUT, "there is no context \"%s\" in %s", name, places);
    if (*name && !text_is_empty(options->server))
        replace_server(merged, name, options->server);
    if (*name)
        return kubeconfig_select(self, merged, name);

    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    const char *port = getenv("KUBERNETES_SERVICE_PORT");
    bool is_explicit = !text_is_empty(options->kubeconfig) || options->kubeconfig_text;
    if (!is_explicit && !text_is_empty(host) && !text_is_empty(port))
        return load_from_pod(self, host, port, account_folder, options->server);
    if (is_explicit || json_count(json_get(merged, "contexts")) > 0)
        return lw_error_new(LW_ERROR_BAD_INPUT, "no current-context is set in %s", places);
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "no cluster is configured: there is none in %s, and this is not a pod",
                        places);
}

lw_error *config_load(config *out, const lw_client_options *options, const char *account_folder) {
    lw_error *err = load(out, options, account_folder);
    if (text_is_empty(out->namespace_name))
        out->namespace_name = "default";
    if (!out->arena.failed)
        return err;
    lw_error_free(err);
    return error_out_of_memory();
}

void config_free(config *self) {
    arena_free(&self->arena);
}
