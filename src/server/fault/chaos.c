#include "fault/chaos.h"

#include "clock.h"
#include "registry/status.h"

#include <zlib.h>

/* client-go doubles its pause after each 410, up to a minute, and forgets after two. More than this
 * would test only a suite's patience. */
enum {
    MOST_EXPIRATIONS = 3,
    EXPIRATION_WINDOW_MS = 2 * 60 * 1000,
};

const fault chaos_mix[] = {
    {FAULT_EXPIRE, .chance = 0.15},
    {FAULT_CLOSE, .chance = 0.05},
    {FAULT_DELAY, .chance = 0.05, .delay_ms = 200},
    {FAULT_SILENCE, .chance = 0.1, .delay_ms = 1000},
    {FAULT_STALE, .chance = 0.5},
    {FAULT_ERROR, .chance = 0.05, .code = HTTP_CONFLICT, .verb = "update"},
    {FAULT_ERROR, .chance = 0.02, .code = HTTP_TOO_MANY_REQUESTS},
    {FAULT_ERROR, .chance = 0.03, .code = HTTP_INTERNAL_ERROR},
    {FAULT_ERROR, .chance = 0.03, .code = HTTP_INTERNAL_ERROR, .is_after_commit = true},
    {FAULT_NONE},
};

/* A suite sets the scene with these, and takes what they say for the truth. They retry nothing but
 * a 429, `kubectl get -w` ends with its watch, and `kubectl wait` believes its first list. */
static bool is_one_shot_tool(const char *agent) {
    EACH_TEXT(name, TEXT_LIST("kubectl", "Helm/", "helm")) {
        if (text_starts_with(agent, *name))
            return true;
    }
    return false;
}

/* envtest installs these before a suite's own code runs, and tries only once. */
static bool is_installed_once(const api_resource *resource) {
    return text_is_one_of(resource->group,
                          TEXT_LIST("apiextensions.k8s.io", "admissionregistration.k8s.io"));
}

static bool only_slows(const fault *self) {
    return self->type == FAULT_DELAY || self->type == FAULT_SILENCE ||
           self->code == HTTP_TOO_MANY_REQUESTS;
}

bool chaos_allows(const fault *candidate, const fault_occasion *occasion) {
    if (only_slows(candidate))
        return true;
    if (is_one_shot_tool(occasion->client->agent))
        return false;
    switch (candidate->type) {
    case FAULT_CLOSE: /* client-go takes a watch that ends without an event for a failure */
        return occasion->has_had_events;
    case FAULT_EXPIRE:
        return occasion->moment == MOMENT_EVENT;
    case FAULT_STALE:
        return occasion->accepts_stale;
    default:
        return !is_installed_once(occasion->client->resource);
    }
}

static unsigned long add_to_checksum(unsigned long sum, const char *text) {
    return crc32_z(sum, (const Bytef *)text, strlen(text));
}

bool chaos_spend(chaos_memory *memory, const fault *candidate, const fault_occasion *occasion) {
    if (candidate->type != FAULT_EXPIRE)
        return true;
    const client_interest *client = occasion->client;
    size_t slot = add_to_checksum(add_to_checksum(0, client->agent), client->resource->key_prefix) %
                  CHAOS_CLIENT_SLOTS;
    int64_t now_ms = clock_monotonic_ms();
    if (memory->expirations[slot].count == 0 ||
        now_ms - memory->expirations[slot].since_ms > EXPIRATION_WINDOW_MS) {
        memory->expirations[slot].since_ms = now_ms;
        memory->expirations[slot].count = 0;
    }
    if (memory->expirations[slot].count == MOST_EXPIRATIONS)
        return false;
    memory->expirations[slot].count++;
    return true;
}
