/* The messages of etcd's v3 API that the store uses. What is read points into the message. */
#pragma once

#include "buffer.h"
#include "store/store.h"

#define ETCD_RANGE "/etcdserverpb.KV/Range"
#define ETCD_TXN "/etcdserverpb.KV/Txn"
#define ETCD_COMPACT "/etcdserverpb.KV/Compact"
#define ETCD_WATCH "/etcdserverpb.Watch/Watch"
#define ETCD_LEASE_GRANT "/etcdserverpb.Lease/LeaseGrant"
#define ETCD_LEASE_TIME "/etcdserverpb.Lease/LeaseTimeToLive"
#define ETCD_STATUS "/etcdserverpb.Maintenance/Status"

/* The lowest key, and as the end of a range, no end. */
#define ETCD_NUL ((bytes){"", 1})

typedef struct etcd_range {
    bytes key;
    bytes end; /* empty: only `key` */
    int64_t limit;
    int64_t revision;
    bool is_local; /* the member answers from what it has, without asking the leader */
    bool only_counts;
} etcd_range;

typedef struct etcd_swap {
    bytes key;
    bytes value; /* data is NULL to delete */
    int64_t expected_revision;
    int64_t lease;
    const store_guard *guards; /* with etcd's keys */
    size_t guard_count;
} etcd_swap;

void etcd_write_range(buffer *out, const etcd_range *range);
void etcd_write_swap(buffer *out, const etcd_swap *swap);
/* Of every key, from `revision` itself on. */
void etcd_write_watch(buffer *out, int64_t revision, bool wants_previous);
void etcd_write_compact(buffer *out, int64_t revision);
void etcd_write_lease_grant(buffer *out, int64_t seconds);
void etcd_write_lease_time(buffer *out, int64_t lease);

/* The parts of a transaction, any number of each, in any order. A change ignores the conditions of
 * its swap. The answer is that to a swap. */
void etcd_write_condition(buffer *out, bytes key, int64_t revision);
void etcd_write_change(buffer *out, const etcd_swap *swap);
void etcd_write_deletion(buffer *out, bytes key, bytes end);

typedef struct etcd_pair {
    bytes key;
    bytes value; /* data is never NULL */
    int64_t revision;
    int64_t create_revision;
    int64_t lease; /* or 0 */
} etcd_pair;

typedef struct etcd_event {
    bool is_deletion;
    etcd_pair pair;
    etcd_pair previous; /* its revision is 0 if etcd sent none */
} etcd_event;

/* Each function fills in the revision, which every answer has, and the part named after it. */
typedef struct etcd_answer {
    int64_t revision;
    uint64_t cluster;
    struct {
        bool has_more;
        int64_t count;
    } range;
    bool has_swapped;
    int64_t lease;
    int32_t lease_seconds; /* that it has left; -1 if it is gone */
    struct {
        bytes version;
        int64_t file_bytes;
        bool is_learner;
    } status;
    struct {
        bool is_canceled;
        bytes cancel_reason;
        int64_t compacted_revision;
        bool is_fragment;
    } watch;
} etcd_answer;

lw_error *etcd_read_range(etcd_answer *out, bytes message);
lw_error *etcd_read_swap(etcd_answer *out, bytes message);
lw_error *etcd_read_lease_grant(etcd_answer *out, bytes message);
lw_error *etcd_read_lease_time(etcd_answer *out, bytes message);
lw_error *etcd_read_status(etcd_answer *out, bytes message);
lw_error *etcd_read_watch(etcd_answer *out, bytes message);

/* These move through a message that etcd_read_range() or etcd_read_watch() has accepted. */
bool etcd_next_pair(etcd_pair *out, bytes *message);
bool etcd_next_event(etcd_event *out, bytes *message);
