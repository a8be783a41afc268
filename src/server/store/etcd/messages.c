/* The field numbers are those of etcd's rpc.proto and kv.proto. */
#include "store/etcd/messages.h"

#include "schema/wire.h"

enum {
    RANGE_KEY = 1,
    RANGE_END,
    RANGE_LIMIT,
    RANGE_REVISION,
    RANGE_SERIALIZABLE = 7,
    RANGE_COUNT_ONLY = 9
};
enum {
    TXN_COMPARE = 1,
    TXN_SUCCESS
};
enum {
    COMPARE_TARGET = 2,
    COMPARE_KEY,
    COMPARE_MOD_REVISION = 6,
    TARGET_IS_MOD_REVISION = 2
};
enum {
    OPERATION_PUT = 2,
    OPERATION_DELETE
};
enum {
    CHANGE_KEY = 1,
    CHANGE_VALUE,
    CHANGE_LEASE,
    DELETION_END = 2
};
enum {
    WATCH_CREATE = 1,
    WATCH_KEY = 1,
    WATCH_END,
    WATCH_START,
    WATCH_PREVIOUS = 6,
    WATCH_FRAGMENTS = 8
};
enum {
    COMPACT_REVISION = 1,
    GRANT_SECONDS = 1,
    TIME_LEASE = 1
};

enum {
    ANSWER_HEADER = 1,
    HEADER_CLUSTER = 1,
    HEADER_REVISION = 3
};
enum {
    RANGED_PAIR = 2,
    RANGED_MORE,
    RANGED_COUNT,
    TXN_SUCCEEDED = 2,
    GRANTED_LEASE = 2,
    TIMED_SECONDS = 3
};
enum {
    STATUS_VERSION = 2,
    STATUS_FILE_BYTES,
    STATUS_IS_LEARNER = 10
};
enum {
    WATCHED_CANCELED = 4,
    WATCHED_COMPACTED,
    WATCHED_REASON,
    WATCHED_FRAGMENT,
    WATCHED_EVENT = 11
};
enum {
    EVENT_IS_DELETION = 1,
    EVENT_PAIR,
    EVENT_PREVIOUS
};
enum {
    PAIR_KEY = 1,
    PAIR_CREATE_REVISION,
    PAIR_REVISION,
    PAIR_VALUE = 5,
    PAIR_LEASE
};

enum {
    HIGHEST_FIELD = STATUS_IS_LEARNER,
    ROOM_FOR_HEADINGS = 64,
};

void etcd_write_range(buffer *out, const etcd_range *range) {
    wire_write_bytes(out, RANGE_KEY, range->key);
    if (range->end.length > 0)
        wire_write_bytes(out, RANGE_END, range->end);
    wire_write_varint(out, RANGE_LIMIT, (uint64_t)range->limit);
    wire_write_varint(out, RANGE_REVISION, (uint64_t)range->revision);
    wire_write_varint(out, RANGE_SERIALIZABLE, range->is_local);
    wire_write_varint(out, RANGE_COUNT_ONLY, range->only_counts);
}

/* A key that does not exist compares as revision 0. */
void etcd_write_condition(buffer *out, bytes key, int64_t revision) {
    size_t compare = wire_open(out, TXN_COMPARE);
    wire_write_varint(out, COMPARE_TARGET, TARGET_IS_MOD_REVISION);
    wire_write_bytes(out, COMPARE_KEY, key);
    wire_write_varint(out, COMPARE_MOD_REVISION, (uint64_t)revision);
    wire_close(out, compare);
}

void etcd_write_swap(buffer *out, const etcd_swap *swap) {
    buffer_reserve(out, (2 * swap->key.length) + swap->value.length + ROOM_FOR_HEADINGS);
    etcd_write_condition(out, swap->key, swap->expected_revision);
    for (size_t i = 0; i < swap->guard_count; i++)
        etcd_write_condition(out, bytes_of(swap->guards[i].key), swap->guards[i].revision);
    etcd_write_change(out, swap);
}

void etcd_write_change(buffer *out, const etcd_swap *swap) {
    size_t success = wire_open(out, TXN_SUCCESS);
    size_t change = wire_open(out, swap->value.data ? OPERATION_PUT : OPERATION_DELETE);
    wire_write_bytes(out, CHANGE_KEY, swap->key);
    if (swap->value.data) {
        wire_write_bytes(out, CHANGE_VALUE, swap->value);
        wire_write_varint(out, CHANGE_LEASE, (uint64_t)swap->lease);
    }
    wire_close(out, change);
    wire_close(out, success);
}

void etcd_write_deletion(buffer *out, bytes key, bytes end) {
    size_t success = wire_open(out, TXN_SUCCESS);
    size_t change = wire_open(out, OPERATION_DELETE);
    wire_write_bytes(out, CHANGE_KEY, key);
    wire_write_bytes(out, DELETION_END, end);
    wire_close(out, change);
    wire_close(out, success);
}

void etcd_write_watch(buffer *out, int64_t revision, bool wants_previous) {
    size_t create = wire_open(out, WATCH_CREATE);
    wire_write_bytes(out, WATCH_KEY, ETCD_NUL);
    wire_write_bytes(out, WATCH_END, ETCD_NUL);
    wire_write_varint(out, WATCH_START, (uint64_t)revision);
    wire_write_varint(out, WATCH_PREVIOUS, wants_previous);
    wire_write_varint(out, WATCH_FRAGMENTS, true);
    wire_close(out, create);
}

void etcd_write_compact(buffer *out, int64_t revision) {
    wire_write_varint(out, COMPACT_REVISION, (uint64_t)revision);
}

void etcd_write_lease_grant(buffer *out, int64_t seconds) {
    wire_write_varint(out, GRANT_SECONDS, (uint64_t)seconds);
}

void etcd_write_lease_time(buffer *out, int64_t lease) {
    wire_write_varint(out, TIME_LEASE, (uint64_t)lease);
}

/* A message's fields by number. One that is absent, or of another type, reads as zero or empty. */
typedef struct fields {
    wire_field at[HIGHEST_FIELD + 1];
} fields;

static bool split(fields *out, bytes message) {
    *out = (fields){0};
    for (wire_field field; message.length > 0;) {
        if (!wire_read_field(&field, &message))
            return false;
        if (field.number <= HIGHEST_FIELD)
            out->at[field.number] = field;
    }
    return true;
}

static bool next_of(bytes *out, bytes *message, uint32_t number) {
    for (wire_field field; message->length > 0 && wire_read_field(&field, message);) {
        if (field.number == number) {
            *out = field.data;
            return true;
        }
    }
    return false;
}

static bool read_pair(etcd_pair *out, bytes message) {
    fields pair;
    bool is_sound = split(&pair, message);
    *out = (etcd_pair){
        .key = pair.at[PAIR_KEY].data,
        .value = pair.at[PAIR_VALUE].data.data ? pair.at[PAIR_VALUE].data : bytes_of(""),
        .revision = (int64_t)pair.at[PAIR_REVISION].bits,
        .create_revision = (int64_t)pair.at[PAIR_CREATE_REVISION].bits,
        .lease = (int64_t)pair.at[PAIR_LEASE].bits,
    };
    return is_sound;
}

static bool read_event(etcd_event *out, bytes message) {
    fields event;
    bool is_sound = split(&event, message);
    out->is_deletion = event.at[EVENT_IS_DELETION].bits != 0;
    return is_sound && read_pair(&out->pair, event.at[EVENT_PAIR].data) &&
           read_pair(&out->previous, event.at[EVENT_PREVIOUS].data);
}

bool etcd_next_pair(etcd_pair *out, bytes *message) {
    bytes pair;
    return next_of(&pair, message, RANGED_PAIR) && read_pair(out, pair);
}

bool etcd_next_event(etcd_event *out, bytes *message) {
    bytes event;
    return next_of(&event, message, WATCHED_EVENT) && read_event(out, event);
}

static lw_error *malformed_error(void) {
    return lw_error_new(LW_ERROR_SYSTEM, "etcd's answer is malformed");
}

static lw_error *read_answer(etcd_answer *out, fields *answer, bytes message) {
    fields header;
    *out = (etcd_answer){0};
    if (!split(answer, message) || !answer->at[ANSWER_HEADER].data.data ||
        !split(&header, answer->at[ANSWER_HEADER].data))
        return malformed_error();
    out->revision = (int64_t)header.at[HEADER_REVISION].bits;
    out->cluster = header.at[HEADER_CLUSTER].bits;
    return NULL;
}

lw_error *etcd_read_range(etcd_answer *out, bytes message) {
    fields answer;
    lw_error *err = read_answer(out, &answer, message);
    out->range.has_more = answer.at[RANGED_MORE].bits != 0;
    out->range.count = (int64_t)answer.at[RANGED_COUNT].bits;
    for (bytes pair; !err && next_of(&pair, &message, RANGED_PAIR);)
        err = read_pair(&(etcd_pair){0}, pair) ? NULL : malformed_error();
    return err;
}

lw_error *etcd_read_swap(etcd_answer *out, bytes message) {
    fields answer;
    lw_error *err = read_answer(out, &answer, message);
    out->has_swapped = answer.at[TXN_SUCCEEDED].bits != 0;
    return err;
}

lw_error *etcd_read_lease_grant(etcd_answer *out, bytes message) {
    fields answer;
    lw_error *err = read_answer(out, &answer, message);
    out->lease = (int64_t)answer.at[GRANTED_LEASE].bits;
    return err || out->lease ? err : malformed_error();
}

lw_error *etcd_read_lease_time(etcd_answer *out, bytes message) {
    fields answer;
    lw_error *err = read_answer(out, &answer, message);
    int64_t seconds = (int64_t)answer.at[TIMED_SECONDS].bits;
    out->lease_seconds = seconds < 0 ? -1 : (int32_t)(seconds < INT32_MAX ? seconds : INT32_MAX);
    return err;
}

lw_error *etcd_read_status(etcd_answer *out, bytes message) {
    fields answer;
    lw_error *err = read_answer(out, &answer, message);
    out->status.version = answer.at[STATUS_VERSION].data;
    out->status.file_bytes = (int64_t)answer.at[STATUS_FILE_BYTES].bits;
    out->status.is_learner = answer.at[STATUS_IS_LEARNER].bits != 0;
    return err;
}

lw_error *etcd_read_watch(etcd_answer *out, bytes message) {
    fields answer;
    lw_error *err = read_answer(out, &answer, message);
    out->watch.is_canceled = answer.at[WATCHED_CANCELED].bits != 0;
    out->watch.cancel_reason = answer.at[WATCHED_REASON].data;
    out->watch.compacted_revision = (int64_t)answer.at[WATCHED_COMPACTED].bits;
    out->watch.is_fragment = answer.at[WATCHED_FRAGMENT].bits != 0;
    for (bytes event; !err && next_of(&event, &message, WATCHED_EVENT);)
        err = read_event(&(etcd_event){0}, event) ? NULL : malformed_error();
    return err;
}
