/* What a faulty etcd might send, and a real one cannot be made to. */
#include "check.h"

#include "schema/wire.h"
#include "store/etcd/follower.h"

enum {
    ANSWER_HEADER = 1,
    ANSWER_IS_FRAGMENT = 7,
    ANSWER_EVENT = 11,
    EVENT_PAIR = 2,
    EVENT_PREVIOUS = 3,
    PAIR_KEY = 1,
    PAIR_CREATE_REVISION = 2,
    PAIR_REVISION = 3,
    PAIR_VALUE = 5,
    START = 10,
};

/* An update of a key that was created at revision 1. */
typedef struct update {
    int64_t revision;
    const char *key;
    bool lacks_previous;
    bool is_fragment;
} update;

static etcd_store source = {.root = "/", .etcd_root = "/", .epoch_key = EPOCH_KEY};

static void write_pair(buffer *out, uint32_t field, const char *key, int64_t revision) {
    size_t pair = wire_open(out, field);
    wire_write_bytes(out, PAIR_KEY, bytes_of(key));
    wire_write_varint(out, PAIR_CREATE_REVISION, 1);
    wire_write_varint(out, PAIR_REVISION, (uint64_t)revision);
    wire_write_bytes(out, PAIR_VALUE, bytes_of("{}"));
    wire_close(out, pair);
}

static void receive(grpc_call *stream, update sent) {
    buffer message = {0};
    wire_write_bytes(&message, ANSWER_HEADER, bytes_of("\x18\x01"));
    wire_write_varint(&message, ANSWER_IS_FRAGMENT, sent.is_fragment);
    size_t event = wire_open(&message, ANSWER_EVENT);
    write_pair(&message, EVENT_PAIR, sent.key, sent.revision);
    if (!sent.lacks_previous)
        write_pair(&message, EVENT_PREVIOUS, sent.key, 1);
    wire_close(&message, event);

    const char heading[GRPC_HEADING_SIZE] = {[GRPC_HEADING_SIZE - 1] = (char)message.length};
    buffer_append(&stream->inbox, heading, sizeof heading);
    buffer_append(&stream->inbox, message.data, message.length);
    stream->whole = stream->inbox.length;
    buffer_free(&message);
}

/* How many events the update brings, or -1 if the follower gives up on it. */
static int feed(follower *self, update sent) {
    arena scratch = {0};
    store_events batch;
    receive(&self->stream, sent);
    lw_error *err = follower_next(&batch, self, &scratch, 0);
    assert_true(!err || lw_error_is(err, LW_ERROR_EXPIRED));
    int count = err ? -1 : (int)batch.count;
    lw_error_free(err);
    arena_free(&scratch);
    return count;
}

static void begin(follower *out) {
    *out = (follower){&source, START, .wants_previous = true};
    follower_open(out);
    assert_int_equal(feed(out, (update){START, "/a"}), 0);
    assert_int_equal(feed(out, (update){START + 1, "/a"}), 1);
}

static void assert_gives_up(follower *self, update sent) {
    assert_int_equal(feed(self, sent), -1);
    assert_int_equal(self->position, START + 1);
    follower_close(self);
}

TEST(a_revision_that_is_left_out_ends_the_watch) {
    follower subject;
    begin(&subject);
    assert_gives_up(&subject, (update){START + 3, "/a"});
}

TEST(a_missing_previous_value_is_not_taken_for_a_creation) {
    follower subject;
    begin(&subject);
    assert_gives_up(&subject, (update){START + 2, "/a", .lacks_previous = true});
}

TEST(a_new_stream_must_begin_with_what_the_last_one_ended_on) {
    follower subject;
    begin(&subject);
    follower_close(&subject);
    follower_open(&subject);
    assert_gives_up(&subject, (update){START + 1, "/other"});
}

TEST(a_revision_that_comes_again_is_not_passed_on) {
    follower subject;
    begin(&subject);
    assert_int_equal(feed(&subject, (update){START, "/a"}), 0);
    assert_int_equal(feed(&subject, (update){START + 1, "/a"}), 0);
    assert_int_equal(feed(&subject, (update){START + 2, "/a"}), 1);
    follower_close(&subject);
}

TEST(a_revision_that_breaks_off_among_its_fragments_comes_whole_on_the_next_stream) {
    follower subject;
    begin(&subject);
    assert_int_equal(feed(&subject, (update){START + 2, "/a", .is_fragment = true}), 0);
    follower_close(&subject);
    follower_open(&subject);
    assert_int_equal(feed(&subject, (update){START + 1, "/a"}), 0);
    assert_int_equal(feed(&subject, (update){START + 2, "/a", .is_fragment = true}), 0);
    assert_int_equal(feed(&subject, (update){START + 2, "/b"}), 2);
    follower_close(&subject);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_revision_that_is_left_out_ends_the_watch),
        cmocka_unit_test(a_missing_previous_value_is_not_taken_for_a_creation),
        cmocka_unit_test(a_new_stream_must_begin_with_what_the_last_one_ended_on),
        cmocka_unit_test(a_revision_that_comes_again_is_not_passed_on),
        cmocka_unit_test(
            a_revision_that_breaks_off_among_its_fragments_comes_whole_on_the_next_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
