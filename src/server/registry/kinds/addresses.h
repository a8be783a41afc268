/* IP addresses, networks and ports. */
#pragma once

#include "net/url.h"
#include "registry/causes.h"

enum {
    IPV4_BITS = 32,
    IPV6_BITS = 128,
};

#define PORT_PROTOCOLS TEXT_LIST("SCTP", "TCP", "UDP")

/* A lone address is a network whose prefix is all of it. */
typedef struct network {
    uint8_t bytes[IPV6_BITS / 8]; /* IPv4 takes the first four */
    int bits;                     /* IPV4_BITS or IPV6_BITS */
    int prefix;
    bool is_ambiguous; /* it had leading zeros, or was IPv4 written as IPv6 */
} network;

/* Both are as lenient as the older fields of the API. */
bool address_parse(network *out, const char *text);
bool network_parse(network *out, const char *text);

bool network_contains(const network *self, const network *inner);

uint32_t ipv4_number(const network *address);
const char *ipv4_text(arena *arena, uint32_t number);

/* "IPv4", "IPv6", or "" if `text` is no address. */
const char *address_family(const char *text);

/* Whether a list of addresses or networks holds exactly one of IPv4 and one of IPv6. */
bool is_one_of_each_family(const json *list);

/* Name checks. The strict ones take only the canonical spelling. */
const char *name_check_address(const char *text);
const char *name_check_strict_address(const char *text);
const char *name_check_network(const char *text);
const char *name_check_strict_network(const char *text);
/* A DNS name that is no address. */
const char *name_check_host(const char *text);
/* An address that traffic can be sent to from another machine. */
const char *name_check_endpoint_address(const char *text);

/* The name, port, protocol and appProtocol of each port of a Service or an Endpoints. */
void check_named_ports(causes *found, const field_path *path, const json *ports);

/* The addresses or host names in a status.loadBalancer, sorted, with commas between. */
const char *load_balancer_text(arena *arena, const json *object);
