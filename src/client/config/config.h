/* All that a kubeconfig's context, or a pod's surroundings, say about reaching one cluster. */
#pragma once

#include "config/endpoint.h"

#include <listwatch/client.h>

#define SERVICE_ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"

/* Given in place, or in a file that may change, or not at all. */
typedef struct config_source {
    bytes data;
    const char *path;
} config_source;

typedef enum source_name {
    SOURCE_AUTHORITY,
    SOURCE_CERTIFICATE,
    SOURCE_KEY,
    SOURCE_TOKEN,
    SOURCE_COUNT,
} source_name;

/* Immutable once loaded. Paths are absolute, and all of it lives in `arena`. */
typedef struct config {
    arena arena;
    const char *url;
    const char *namespace_name;
    endpoint server;
    endpoint proxy;
    const char *tls_server_name;
    bool skips_verification;

    config_source sources[SOURCE_COUNT];
    const char *basic_authorization; /* or NULL */
    const json *impersonation;       /* an array of header names and values in turn, or NULL */
    const json *exec;                /* the user's plugin, checked; or NULL */
    const json *exec_cluster;        /* what a plugin that asks is told about the cluster */
} config;

/* `out` starts zeroed, and needs config_free() even after an error. */
lw_error *config_load(config *out, const lw_client_options *options, const char *account_folder);
void config_free(config *self);

/* Between the files of config/. A merged kubeconfig is
 *
 *     {current-context: NAME, clusters: {NAME: ENTRY}, users: {...}, contexts: {...}}
 *
 * where each entry is {origin: {file: PATH, folder: PATH}, value: {...}}. */

/* Adds what `merged` does not have yet. */
lw_error *kubeconfig_merge(json *merged, bytes text, const char *file, const char *folder);
lw_error *kubeconfig_select(config *out, const json *merged, const char *context_name);

lw_error *config_set_server(config *self, const char *url, const char *proxy_url);
