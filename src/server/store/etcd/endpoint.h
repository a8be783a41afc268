/* Where etcd's members are, and how a socket to one is made. */
#pragma once

#include "net/url.h"
#include "store/etcd.h"

#include <netdb.h>
#include <openssl/types.h>

typedef struct etcd_endpoint {
    const char *url;
    const char *authority;
    host_port address;
    bool is_secure;
} etcd_endpoint;

typedef struct etcd_endpoints {
    etcd_endpoint *items;
    size_t count;
} etcd_endpoints;

lw_error *etcd_endpoints_parse(etcd_endpoints *out, arena *arena, const etcd_options *options);

/* A task suspends. The result is for uv_freeaddrinfo(). */
lw_error *etcd_endpoint_resolve(struct addrinfo **out, const etcd_endpoint *self);

/* A socket that has begun to connect. */
lw_error *etcd_endpoint_dial(int *out, const struct addrinfo *address);

/* NULL for plain text. The files are read each time, so renewed ones need no restart. */
lw_error *etcd_endpoint_secure(SSL **out, const etcd_endpoint *self, const etcd_options *options);
