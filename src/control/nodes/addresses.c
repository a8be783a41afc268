#include "nodes/addresses.h"

#include "support.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define NODE_NETWORK 0xC6120000U /* 198.18.0.0, which is set aside for tests and never routed */
#define POD_NETWORK 0x0A400000U  /* 10.64.0.0 */

#define BY_NODE "/spec/nodeName"
#define UNFINISHED_BY_NODE "unfinished pods by node"

enum {
    RANGE_PREFIX = 22, /* roomy, for those who raise a node's limit of pods */
    RANGE_SIZE = 1 << (32 - RANGE_PREFIX),
    FIRST_OFFSET = 2, /* after the network's own address and its gateway's */
    LAST_OFFSET = RANGE_SIZE - 2,
};

/* An address that was handed out, and that the cache does not show yet. */
typedef struct claim {
    struct claim *next;
    lw_object *pod;
    uint32_t offset;
} claim;

typedef struct range {
    claim *claims;
    uint32_t latest; /* the search goes on from here, so a freed address rests for a while */
} range;

struct address_pool {
    lw_informer *pods;
    int node_count;
    pthread_mutex_t mutex;
    range ranges[]; /* by the node's number */
};

static ip_text spell(uint32_t address) {
    ip_text result = {0};
    inet_ntop(AF_INET, &(struct in_addr){htonl(address)}, result.text, sizeof result.text);
    return result;
}

static uint32_t range_start(int number) {
    return POD_NETWORK + (uint32_t)number * RANGE_SIZE;
}

ip_text address_of_node(int number) {
    return spell(NODE_NETWORK + (uint32_t)number);
}

ip_text address_range_of_node(int number) {
    ip_text result = spell(range_start(number));
    size_t length = strlen(result.text);
    snprintf(result.text + length, sizeof result.text - length, "/%d", RANGE_PREFIX);
    return result;
}

/* 0 unless the pod has an address in that node's range. */
static uint32_t offset_of(const lw_object *pod, int number) {
    struct in_addr address;
    if (inet_pton(AF_INET, lw_object_string(pod, "/status/podIP", ""), &address) != 1)
        return 0;
    uint32_t offset = ntohl(address.s_addr) - range_start(number);
    return offset < RANGE_SIZE ? offset : 0;
}

static void index_unfinished(lw_keys *keys, const lw_object *pod, void *argument) {
    (void)argument;
    if (!pod_has_ended(pod))
        lw_keys_add(keys, NULL, lw_object_string(pod, BY_NODE, NULL));
}

lw_error *address_pool_new(address_pool **out, lw_informer *pods, int node_count) {
    *out = NULL;
    lw_error *err = lw_informer_add_index(pods, BY_NODE, NULL, NULL);
    if (!err)
        err = lw_informer_add_index(pods, UNFINISHED_BY_NODE, index_unfinished, NULL);
    if (err)
        return err;

    address_pool *self = *out = calloc(1, sizeof *self + ((size_t)node_count + 1) * sizeof(range));
    if (!self)
        return out_of_memory();
    self->pods = pods;
    self->node_count = node_count;
    pthread_mutex_init(&self->mutex, NULL);
    return NULL;
}

static void drop_claim(claim **link) {
    claim *dropped = *link;
    *link = dropped->next;
    lw_object_unref(dropped->pod);
    free(dropped);
}

void address_pool_free(address_pool *self) {
    if (!self)
        return;
    for (int number = 1; number <= self->node_count; number++) {
        while (self->ranges[number].claims)
            drop_claim(&self->ranges[number].claims);
    }
    pthread_mutex_destroy(&self->mutex);
    free(self);
}

/* After a restart, go on past the addresses that finished pods still show. */
static lw_error *resume(address_pool *self, int number, const char *node_name) {
    range *own = &self->ranges[number];
    lw_snapshot *pods = NULL;
    lw_error *err = lw_informer_lookup(&pods, self->pods, BY_NODE, node_name);
    for (size_t i = 0; !err && i < lw_snapshot_count(pods); i++) {
        uint32_t offset = offset_of(lw_snapshot_item(pods, i), number);
        if (offset > own->latest)
            own->latest = offset;
    }
    lw_snapshot_free(pods);
    return err;
}

static bool is_same_pod(const lw_object *a, const lw_object *b) {
    return same_text(lw_object_uid(a), lw_object_uid(b));
}

static bool awaits_address(const lw_snapshot *pods, const lw_object *pod) {
    for (size_t i = 0; i < lw_snapshot_count(pods); i++) {
        if (is_same_pod(lw_snapshot_item(pods, i), pod))
            return !lw_object_has(lw_snapshot_item(pods, i), "/status/podIP");
    }
    return false;
}

/* `pods` are the node's unfinished ones. 0 if the range is full. */
static uint32_t choose_offset(range *own, int number, const lw_snapshot *pods) {
    bool is_taken[RANGE_SIZE] = {false};
    for (size_t i = 0; i < lw_snapshot_count(pods); i++)
        is_taken[offset_of(lw_snapshot_item(pods, i), number)] = true;
    for (claim **link = &own->claims; *link;) {
        if (awaits_address(pods, (*link)->pod)) {
            is_taken[(*link)->offset] = true;
            link = &(*link)->next;
        } else {
            drop_claim(link);
        }
    }

    for (uint32_t step = 1; step <= RANGE_SIZE; step++) {
        uint32_t offset = (own->latest + step) % RANGE_SIZE;
        if (offset >= FIRST_OFFSET && offset <= LAST_OFFSET && !is_taken[offset])
            return offset;
    }
    return 0;
}

static lw_error *add_claim(uint32_t *out, address_pool *self, int number, const lw_object *pod) {
    range *own = &self->ranges[number];
    const char *node_name = lw_object_string(pod, BY_NODE, "");
    lw_snapshot *pods = NULL;
    lw_error *err = own->latest ? NULL : resume(self, number, node_name);
    if (!err)
        err = lw_informer_lookup(&pods, self->pods, UNFINISHED_BY_NODE, node_name);
    if (err)
        return err;
    *out = choose_offset(own, number, pods);
    lw_snapshot_free(pods);
    if (!*out)
        return lw_error_new(ERROR_NO_FREE_ADDRESS, "every address of %s is in use",
                            address_range_of_node(number).text);

    claim *added = malloc(sizeof *added);
    if (!added)
        return out_of_memory();
    *added = (claim){.next = own->claims, .pod = lw_object_ref(pod), .offset = *out};
    own->claims = added;
    own->latest = *out;
    return NULL;
}

lw_error *address_pool_claim(ip_text *out, address_pool *self, int number, const lw_object *pod) {
    pthread_mutex_lock(&self->mutex);
    const claim *earlier = self->ranges[number].claims;
    while (earlier && !is_same_pod(earlier->pod, pod))
        earlier = earlier->next;
    uint32_t offset = earlier ? earlier->offset : 0;
    lw_error *err = earlier ? NULL : add_claim(&offset, self, number, pod);
    pthread_mutex_unlock(&self->mutex);
    *out = spell(range_start(number) + offset);
    return err;
}
