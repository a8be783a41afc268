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

/* A suite uses these to set the scene, and they retry nothing but a 429. */
static bool is_one_shot_tool(const char *agent) {
    return text_starts_with(agent, "kubectl/") || text_starts_with(agent, "Helm/") ||
           text_starts_with(agent, "helm/");
}

bool chaos_allows(const fault *candidate, const fault_occasion *occasion) {
    switch (candidate->type) {
    case FAULT_CLOSE: /* client-go takes a watch that ends without an event for a failure */
        return occasion->has_had_events;
    case FAULT_EXPIRE:
        return occasion->moment == MOMENT_EVENT && !is_one_shot_tool(occasion->client->agent);
    case FAULT_STALE:
        return occasion->accepts_stale;
    case FAULT_ERROR:
        return candidate->code == HTTP_TOO_MANY_REQUESTS ||
               !is_one_shot_tool(occasion->client->agent);
    default:
        return true;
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
