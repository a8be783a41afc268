/* The addresses of simulated nodes and their pods. Nothing answers on any of them. */
#pragma once

#include <listwatch/informer.h>

typedef struct ip_text {
    char text[sizeof "255.255.255.255/32"];
} ip_text;

ip_text address_of_node(int number);
ip_text address_range_of_node(int number);

/* Hands out the IPs of each node's range. The pods' own statuses are the record of which are taken,
 * so there is nothing to release, and nothing to lose in a restart. Thread-safe. */
typedef struct address_pool address_pool;

/* `pods` must outlive it. */
lw_error *address_pool_new(address_pool **out, lw_informer *pods, int node_count);
void address_pool_free(address_pool *self);

#define ERROR_NO_FREE_ADDRESS "NoFreeAddress"

/* For a pod that has no IP. Until the cache shows it with one, it gets the same again. */
lw_error *address_pool_claim(ip_text *out, address_pool *self, int number, const lw_object *pod);
