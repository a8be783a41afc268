/* The inside of lw_client. */
#pragma once

#include "config/credentials.h"
#include "hash_map.h"
#include "transport/transport.h"

#include <stdatomic.h>

struct lw_client {
    atomic_uint references;
    lw_client_options
        options; /* with the defaults filled in, and no pointer to the caller's text */
    const char *field_manager;
    config config;
    credentials *credentials;
    transport *transport;

    pthread_mutex_t mutex; /* for what follows; nothing is taken while it is held */
    double next_turn_ms;   /* when the rate limit's bucket will be full again */
    hash_map resources;    /* spelling -> resource_info */
    arena resource_arena;
};

/* As lw_client_new(), for a pod whose service account is in `account_folder`. */
lw_error *client_new(lw_client **out, const lw_client_options *options, const char *account_folder);

/* Waits until the rate limit lets one more request go. */
lw_error *client_await_turn(lw_client *self, lw_context *ctx);
