/* What server.c shares with the files that take its steps. */
#pragma once

#include "api/api.h"
#include "auth/pki.h"
#include "auth/signer.h"
#include "auth/token_file.h"
#include "insight/tracer.h"
#include "server.h"

enum {
    MOST_LOOPS = 64
};

struct server {
    server_options options;
    arena strings;
    const char *url;
    const char *inner_token;
    const char *inner_kubeconfig;
    const char *own_kubeconfig; /* set once it is ours to remove */
    const char *shared_folder;  /* the data folder, if another server has it */
    int folder_lock;

    loop *loops[MOST_LOOPS];
    size_t loop_count;
    http_server *http;
    store *store;
    cache *cache;
    tracer *tracer;
    token_file *tokens;
    signer *signer;
    api api;
    atomic_bool is_ready; /* until then, `api` is not whole */

    buffer given_certificate;
    pki *pki; /* NULL with a given certificate; the renewer's, once that runs */
    pthread_t renewer;
    bool is_renewing;
    bool has_new_certificates; /* that are not yet served and in every kubeconfig */
    latch stop_renewing;
};

/* server_folder.c */

/* NULL if there is no data folder. */
const char *server_data_path(server *self, const char *name);

/* It settles the options' `data_folder` and `authority_folder`. */
lw_error *server_claim_data_folder(server *self);

/* Waits for a folder's lock. The caller closes `lock` unless it is negative. */
lw_error *server_take_turn_at(int *lock, const char *folder);

/* server_certificates.c */

typedef struct certificate_work {
    server *server;
    const char *folder;
    const char *const *hosts;
    lw_error *err;
} certificate_work;

const char *const *server_list_hosts(server *self);

/* The body of a thread, which takes a certificate_work. */
void *server_open_certificates(void *argument);

/* What vouches for this server. A given certificate comes without its authority. */
bytes server_trusted_certificate(server *self);

/* server_objects.c */

/* Opens the store and, unless that is etcd, the cache and the registry. */
lw_error *server_open_objects(server *self);

/* Opens those two as soon as etcd allows, unless they are open. */
lw_error *server_await_etcd(server *self);
