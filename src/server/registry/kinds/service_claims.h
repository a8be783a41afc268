/* Claims on cluster IPs and node ports.
 *
 * A Service may use a value only while it holds the claim: a key of the store that is named after
 * the value, created by compare-and-swap, and names its holder. So values are unique among any
 * number of writers and servers. The claim on an address is its IPAddress object.
 *
 * A claim is made before the Service is written, and dropped after the Service has ceased to use
 * it. Each of the two writes guards the other's key: the Service is written only if its new claims
 * still stand, and a claim is dropped only if the Service is still as it was found. So any server
 * may drop a spare claim at any time. A crash leaves a claim too many, never one too few, and the
 * next start of any server drops it. */
#pragma once

#include "registry/operation.h"

#define ADDRESS_PREFIX "/registry/ipaddresses/"
#define PORT_PREFIX "/registry/ranges/nodeports/"

/* The key of a claim; NULL if `value` is absent, or the spec has no address. */
const char *claim_on_port(arena *arena, const json *value);
const char *claim_on_address(arena *arena, const json *spec);

/* The claims that a Service needs, as the keys of an object. `service` may be NULL. */
json *claims_of(arena *arena, const json *service);

/* The rest suspend. */

/* The claims that exist, as an object that has the revision and the text of each by its key. */
lw_error *claims_list(json **out, registry *registry, arena *arena, const char *prefix);

/* For the Service that `op` writes. A dry run only finds out whether it would win. */
lw_error *claim_try(bool *is_won, operation *op, const char *key);

/* The hooks `release` and `start`. */
void service_release(operation *op, const json *old);
lw_error *service_repair_claims(registry *registry);

/* Claims an address again whose IPAddress was deleted, if its Service still has it. */
lw_error *service_reclaim(operation *op, const json *ip_address);
