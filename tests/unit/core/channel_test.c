#include "check.h"

#include "alloc.h"
#include "net/channel.h"

#include <openssl/ec.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

enum {
    LARGE = 1024 * 1024, /* more than a socket holds */
    MOST_TURNS = 100000,
};

typedef struct side {
    channel *channel;
    size_t received;
    bool is_ready;
    bool has_ended;
    int rooms;
    lw_error *failure;
} side;

static uv_loop_t loop;
static SSL_CTX *context;
static char message[LARGE];

static void note_ready(void *owner) {
    ((side *)owner)->is_ready = true;
}

static void note_data(void *owner, bytes data) {
    side *self = owner;
    assert_memory_equal(data.data, message + self->received, data.length);
    self->received += data.length;
}

static void note_room(void *owner) {
    ((side *)owner)->rooms++;
}

static void note_end(void *owner, lw_error *err) {
    side *self = owner;
    assert_null(self->failure);
    self->has_ended = true;
    self->failure = err;
}

#define RUN_UNTIL(condition)                                                                       \
    for (int turns = 0; !(condition); uv_run(&loop, UV_RUN_NOWAIT))                                \
    assert_true(turns++ < MOST_TURNS)

static void open_pair(side *client, side *server) {
    static const channel_events events = {note_ready, note_data, note_room, note_end};
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    *client = (side){0};
    *server = (side){0};
    assert_ok(channel_open(&client->channel, &loop, sockets[0], &events, client));
    assert_ok(channel_open(&server->channel, &loop, sockets[1], &events, server));
}

static void close_pair(side *client, side *server) {
    channel_close(client->channel);
    channel_close(server->channel);
    lw_error_free(client->failure);
    lw_error_free(server->failure);
    uv_run(&loop, UV_RUN_DEFAULT);
}

static void start_tls(side *self, void (*choose_side)(SSL *), int verification) {
    SSL *tls = SSL_new(context);
    choose_side(tls);
    SSL_set_verify(tls, verification, NULL);
    assert_ok(channel_start_tls(self->channel, tls));
}

static void secure(side *client, side *server) {
    start_tls(server, SSL_set_accept_state, SSL_VERIFY_NONE);
    start_tls(client, SSL_set_connect_state, SSL_VERIFY_NONE);
    RUN_UNTIL(client->is_ready && server->is_ready);
}

TEST(tls_begins_late_and_a_pause_holds_the_sender_back) {
    side client;
    side server;
    open_pair(&client, &server);
    channel_send(client.channel, (bytes){message, 10});
    RUN_UNTIL(server.received == 10);
    secure(&client, &server);

    channel_pause(server.channel, true);
    channel_send(client.channel, (bytes){message + 10, LARGE - 10});
    channel_finish_sending(client.channel);
    uv_run(&loop, UV_RUN_NOWAIT);
    assert_false(channel_has_room(client.channel));
    assert_int_equal(server.received, 10);

    channel_pause(server.channel, false);
    RUN_UNTIL(server.has_ended);
    assert_null(server.failure);
    assert_int_equal(server.received, LARGE);
    assert_int_equal(client.rooms, 1);

    channel_send(server.channel, (bytes){message, 5});
    RUN_UNTIL(client.received == 5);
    close_pair(&client, &server);
}

TEST(a_peer_s_last_words_come_before_the_failure_to_send) {
    side client;
    side server;
    open_pair(&client, &server);
    secure(&client, &server);
    channel_pause(client.channel, true);
    channel_send(server.channel, (bytes){message, 100});
    channel_close(server.channel);
    server.channel = NULL;

    channel_send(client.channel, (bytes){message, 100}); /* without SIGPIPE */
    assert_false(client.has_ended);
    RUN_UNTIL(client.has_ended);
    assert_int_equal(client.received, 100);
    assert_true(lw_error_is(client.failure, LW_ERROR_CONNECTION));
    close_pair(&client, &server);
}

TEST(an_untrusted_certificate_fails_both_sides) {
    side client;
    side server;
    open_pair(&client, &server);
    start_tls(&server, SSL_set_accept_state, SSL_VERIFY_NONE);
    start_tls(&client, SSL_set_connect_state, SSL_VERIFY_PEER);
    RUN_UNTIL(client.failure && server.failure);
    assert_non_null(strstr(lw_error_message(client.failure), "certificate verify failed"));
    assert_false(client.is_ready || server.is_ready);
    close_pair(&client, &server);
}

TEST(running_out_of_memory_ends_the_channel) {
    side client;
    side server;
    open_pair(&client, &server);
    secure(&client, &server);
    alloc_fail_after(0);
    channel_send(client.channel, (bytes){message, LARGE});
    RUN_UNTIL(client.has_ended);
    assert_true(lw_error_is(client.failure, LW_ERROR_OUT_OF_MEMORY));
    close_pair(&client, &server);
}

static void make_context(void) {
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_set_pubkey(certificate, key);
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 0);
    X509_sign(certificate, key, EVP_sha256());
    context = SSL_CTX_new(TLS_method());
    SSL_CTX_use_cert_and_key(context, certificate, key, NULL, 1);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tls_begins_late_and_a_pause_holds_the_sender_back),
        cmocka_unit_test(a_peer_s_last_words_come_before_the_failure_to_send),
        cmocka_unit_test(an_untrusted_certificate_fails_both_sides),
        cmocka_unit_test(running_out_of_memory_ends_the_channel),
    };
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof message; i++)
        message[i] = (char)random_below(&seed, 256);
    make_context();
    uv_loop_init(&loop);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    uv_loop_close(&loop);
    SSL_CTX_free(context);
    return failures;
}
