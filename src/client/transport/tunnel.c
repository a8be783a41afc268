/* Asking a proxy for a way to the server: HTTP's CONNECT, or SOCKS 5 (RFC 1928 and 1929). Either
 * way it is the proxy that resolves the server's name. */
#include "transport/internal.h"

#include "alloc.h"
#include "errors.h"

#include <arpa/inet.h>

enum {
    SOCKS_VERSION = 5,
    SOCKS_NO_PASSWORD = 0,
    SOCKS_PASSWORD = 2,
    SOCKS_PASSWORD_VERSION = 1,
    SOCKS_CONNECT = 1,
    SOCKS_IPV4 = 1,
    SOCKS_NAME = 3,
    SOCKS_IPV6 = 4,
    SOCKS_SHORT_REPLY_SIZE = 2,
    SOCKS_ADDRESS_OFFSET = 4,
    SOCKS_PORT_SIZE = 2,
};

typedef enum socks_step {
    AWAITS_METHOD,
    AWAITS_VERDICT,
    AWAITS_TUNNEL,
} socks_step;

typedef struct tunnel {
    arena arena;
    http1_parser parser;
    socks_step step;
    buffer reply;
} tunnel;

#define proxy_error(...) lw_error_new(LW_ERROR_CONNECTION, __VA_ARGS__)

static void free_tunnel(connection *self) {
    tunnel *state = self->state;
    http1_parser_free(&state->parser);
    buffer_free(&state->reply);
    arena_free(&state->arena);
    alloc_free(state);
}

static void send_and_free(connection *self, buffer *message) {
    if (message->failed)
        connection_close(self, error_out_of_memory());
    else
        channel_send(self->channel, buffer_bytes(message));
    buffer_free(message);
}

static void request_connect(connection *self) {
    tunnel *state = self->state;
    const config *config = self->transport->config;
    const host_port *server = &config->server.address;
    const char *target = strchr(server->host, ':')
                             ? arena_printf(&state->arena, "[%s]:%d", server->host, server->port)
                             : arena_printf(&state->arena, "%s:%d", server->host, server->port);
    const char *authorization =
        config->proxy.user
            ? basic_authorization(&state->arena, config->proxy.user, config->proxy.password)
            : NULL;

    buffer message = {.failed = state->arena.failed};
    if (!message.failed)
        buffer_printf(&message, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target, target);
    if (authorization)
        http1_write_header(&message, "Proxy-Authorization", authorization);
    buffer_append_text(&message, "\r\n");
    http1_expect_response(&state->parser, &state->arena, "CONNECT");
    send_and_free(self, &message);
}

static void receive_connect_answer(connection *self, bytes data) {
    tunnel *state = self->state;
    http1_event event = {0};
    lw_error *err = http1_parse(&event, &state->parser, &data);
    if (!err && event.type == HTTP1_NEED_MORE)
        return;
    if (err)
        connection_close(self, blame_connection(err));
    else if (!http_is_success(state->parser.head.status))
        connection_close(self,
                         proxy_error("it answered with status %d", state->parser.head.status));
    else
        connection_reach_server(self);
}

static void append_counted(buffer *message, const char *text) {
    buffer_append_char(message, (char)strlen(text));
    buffer_append_text(message, text);
}

static void request_socks_method(connection *self) {
    const char offer[] = {SOCKS_VERSION, 2, SOCKS_NO_PASSWORD, SOCKS_PASSWORD};
    const char plain_offer[] = {SOCKS_VERSION, 1, SOCKS_NO_PASSWORD};
    channel_send(self->channel, self->transport->config->proxy.user
                                    ? (bytes){offer, sizeof offer}
                                    : (bytes){plain_offer, sizeof plain_offer});
}

static void request_socks_verdict(connection *self) {
    const endpoint *proxy = &self->transport->config->proxy;
    buffer message = {0};
    buffer_append_char(&message, SOCKS_PASSWORD_VERSION);
    append_counted(&message, proxy->user);
    append_counted(&message, proxy->password);
    ((tunnel *)self->state)->step = AWAITS_VERDICT;
    send_and_free(self, &message);
}

static void request_socks_tunnel(connection *self) {
    const host_port *server = &self->transport->config->server.address;
    buffer message = {0};
    buffer_append(&message, (const char[]){SOCKS_VERSION, SOCKS_CONNECT, 0}, 3);
    struct in6_addr address;
    if (inet_pton(AF_INET, server->host, &address) == 1) {
        buffer_append_char(&message, SOCKS_IPV4);
        buffer_append(&message, &address, sizeof(struct in_addr));
    } else if (inet_pton(AF_INET6, server->host, &address) == 1) {
        buffer_append_char(&message, SOCKS_IPV6);
        buffer_append(&message, &address, sizeof address);
    } else {
        buffer_append_char(&message, SOCKS_NAME);
        append_counted(&message, server->host);
    }
    uint16_t port = htons((uint16_t)server->port);
    buffer_append(&message, &port, sizeof port);
    ((tunnel *)self->state)->step = AWAITS_TUNNEL;
    send_and_free(self, &message);
}

static bool is_whole_tunnel_reply(const unsigned char *reply, size_t length) {
    if (length <= SOCKS_ADDRESS_OFFSET)
        return false;
    unsigned char type = reply[SOCKS_ADDRESS_OFFSET - 1];
    size_t address = type == SOCKS_IPV4   ? sizeof(struct in_addr)
                     : type == SOCKS_IPV6 ? sizeof(struct in6_addr)
                                          : 1U + reply[SOCKS_ADDRESS_OFFSET];
    return length >= SOCKS_ADDRESS_OFFSET + address + SOCKS_PORT_SIZE;
}

static void receive_socks_reply(connection *self, bytes data) {
    tunnel *state = self->state;
    buffer_append(&state->reply, data.data, data.length);
    if (state->reply.failed) {
        connection_close(self, error_out_of_memory());
        return;
    }
    const unsigned char *reply = (const unsigned char *)state->reply.data;
    if (state->reply.length < SOCKS_SHORT_REPLY_SIZE)
        return;
    int verdict = reply[1];
    if (state->step != AWAITS_TUNNEL)
        state->reply.length = 0;

    if (state->step != AWAITS_VERDICT && reply[0] != SOCKS_VERSION)
        connection_close(self, proxy_error("it does not speak SOCKS 5"));
    else if (state->step == AWAITS_METHOD && verdict == SOCKS_PASSWORD &&
             self->transport->config->proxy.user)
        request_socks_verdict(self);
    else if (state->step != AWAITS_TUNNEL && verdict != 0)
        connection_close(self, proxy_error("it wants another user or password"));
    else if (state->step != AWAITS_TUNNEL)
        request_socks_tunnel(self);
    else if (verdict != 0)
        connection_close(self, proxy_error("it refused with SOCKS code %d", verdict));
    else if (is_whole_tunnel_reply(reply, state->reply.length))
        connection_reach_server(self);
}

void tunnel_start(connection *self) {
    static const protocol connect = {.receive = receive_connect_answer, .free_state = free_tunnel};
    static const protocol socks = {.receive = receive_socks_reply, .free_state = free_tunnel};
    self->state = ALLOC(tunnel);
    if (!self->state) {
        connection_close(self, error_out_of_memory());
    } else if (text_equal(self->transport->config->proxy.scheme, "http")) {
        self->protocol = &connect;
        request_connect(self);
    } else {
        self->protocol = &socks;
        request_socks_method(self);
    }
}
