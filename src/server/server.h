/* The API server, put together: store, watch cache, registry, API and the threads they run on. */
#pragma once

#include "store/etcd.h"
#include "text.h"

#include <listwatch/error.h>

/* In the data folder, while a server runs on it. */
#define SERVER_KUBECONFIG_NAME "admin.kubeconfig"

typedef struct server server;

/* The strings must outlive the server. */
typedef struct server_options {
    const char *data_folder;      /* NULL: nothing is kept, certificates neither */
    bool is_in_memory;            /* objects are not kept */
    etcd_options etcd;            /* with no `urls`, the store is embedded */
    const char *authority_folder; /* of the CA and the token key; NULL: within the data folder */
    const char *address;
    const char *const *extra_hosts; /* for the certificate; ends with NULL, or is NULL */
    const char *kubeconfig_path;    /* these two may be NULL */
    const char *token_path;

    /* Credentials that are someone else's to make and renew, as under envtest. With a certificate
     * the server has no authority of its own, and writes no kubeconfig. Each may be NULL. */
    const char *given_certificate_path;
    const char *given_key_path;
    const char *given_authorities_path; /* of clients */
    const char *token_key_path;

    const char *token_issuer;    /* NULL for the usual one */
    const char *service_network; /* likewise; an IPv4 CIDR */

    int64_t history_age_ms;
    int64_t history_bytes;
    int64_t ring_bytes;
    int64_t bookmark_interval_ms;
    int64_t event_lifetime_ms;
    int64_t thread_count; /* 0: one a core */
    bool allows_unenforced_admission;

    bool allows_faults;
    bool has_chaos; /* which allows them too */
    int64_t chaos_seed;
    const char *chaos_agent; /* may be NULL */

    int64_t etcd_patience_ms; /* at the start; 0 is for ever */
    /* Asked now and then while the server waits for etcd. May be NULL. */
    bool (*should_stop)(void);
} server_options;

/* Requests are being served once it returns. Being told to stop while it waits for etcd is
 * LW_ERROR_CANCELED. */
lw_error *server_start(server **out, const server_options *options);

/* The text of a kubeconfig for the clients of this process, which are the user system:listwatch. */
const char *server_inner_kubeconfig(const server *self);

/* Writes the administrator's kubeconfigs, which tell that all is ready, and keeps them valid. */
lw_error *server_announce(server *self);

/* Once announced: the one that was asked for, or else the one in the data folder, or NULL. */
const char *server_kubeconfig_path(const server *self);

const char *server_url(const server *self);

/* Lets requests finish, ends the watches, and frees it. */
void server_stop(server *self);
