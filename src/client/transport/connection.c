/* The life of a connection: dial, tunnel through a proxy, shake hands, speak HTTP, close. */
#include "transport/internal.h"

#include "alloc.h"
#include "config/tls.h"
#include "errors.h"

#include <openssl/ssl.h>

enum {
    LEAST_SET_UP_MS = 3000
};

static void free_connection(uv_handle_t *timer) {
    alloc_free(CONTAINER_OF(timer, connection, timer));
}

static void leave_protocol(connection *self) {
    if (self->protocol)
        self->protocol->free_state(self);
    self->protocol = NULL;
    self->state = NULL;
}

lw_error *blame_connection(lw_error *err) {
    if (lw_error_is(err, LW_ERROR_OUT_OF_MEMORY))
        return err;
    lw_error *blamed = lw_error_new(LW_ERROR_CONNECTION, "%s", lw_error_message(err));
    lw_error_free(err);
    return blamed;
}

static lw_error *explain(const connection *self, lw_error *err) {
    const config *config = self->transport->config;
    if (self->has_served)
        return lw_error_wrap(err, "lost the connection to %s", config->url);
    if (config->proxy.scheme)
        return lw_error_wrap(err, "cannot connect to %s through the proxy %s", config->url,
                             config->proxy.authority);
    return lw_error_wrap(err, "cannot connect to %s", config->url);
}

void connection_close(connection *self, lw_error *err) {
    if (connection_is_closed(self)) {
        lw_error_free(err);
        return;
    }
    list_remove(&self->in_transport);
    self->transport->needs_dispatch = true;
    leave_protocol(self);
    dial_free(self->dial);
    channel_close(self->channel);
    uv_close((uv_handle_t *)&self->timer, free_connection);

    err = explain(self, err);
    LIST_EACH(link, &self->exchanges)
        exchange_finish(CONTAINER_OF(link, exchange, in_line), error_copy(err));
    /* To dial again for those that wait would be a loop without a pause. */
    if (err && !self->has_served)
        transport_fail_waiting(self->transport, err);
    else
        lw_error_free(err);
}

static void give_up(uv_timer_t *timer) {
    connection_close(CONTAINER_OF(timer, connection, timer),
                     lw_error_new(LW_ERROR_CONNECTION, "there was no answer in time"));
}

void connection_open(transport *transport) {
    connection *self = ALLOC(connection);
    if (!self) {
        transport_fail_waiting(transport, error_out_of_memory());
        return;
    }
    self->transport = transport;
    list_init(&self->exchanges);
    list_append(&transport->connections, &self->in_transport);

    int64_t patience =
        transport->health_check_ms > LEAST_SET_UP_MS ? transport->health_check_ms : LEAST_SET_UP_MS;
    uv_timer_init(&transport->loop, &self->timer);
    uv_timer_start(&self->timer, give_up, (uint64_t)patience, 0);
    dial_start(self);
}

void connection_become_ready(connection *self) {
    uv_timer_stop(&self->timer);
    self->is_ready = true;
    self->transport->needs_dispatch = true;
}

static void start_http(void *owner) {
    connection *self = owner;
    const unsigned char *name = NULL;
    unsigned length = 0;
    if (channel_tls(self->channel))
        SSL_get0_alpn_selected(channel_tls(self->channel), &name, &length);
    self->transport->expects_http1 =
        !bytes_equal((bytes){(const char *)name, length}, bytes_of("h2"));
    if (self->transport->expects_http1)
        http1_start(self);
    else
        http2_start(self);
}

void connection_reach_server(connection *self) {
    const config *config = self->transport->config;
    leave_protocol(self);
    if (!endpoint_uses_tls(&config->server)) {
        start_http(self);
        return;
    }
    lw_error *err = channel_start_tls(
        self->channel, tls_session_new(self->transport->tls, config->tls_server_name));
    if (err)
        connection_close(self, err);
}

static void receive(void *owner, bytes data) {
    connection *self = owner;
    self->protocol->receive(self, data);
}

/* OpenSSL's own error only says that verifying failed. */
static lw_error *find_certificate_fault(const connection *self) {
    const config *config = self->transport->config;
    const SSL *tls = channel_tls(self->channel);
    long verdict = tls && !config->skips_verification ? SSL_get_verify_result(tls) : X509_V_OK;
    if (verdict == X509_V_OK)
        return NULL;
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
        return lw_error_new(LW_ERROR_CONNECTION, "the server's certificate is not for the name %s",
                            config->tls_server_name);
    return lw_error_new(LW_ERROR_CONNECTION, "the server's certificate is not trusted: %s",
                        X509_verify_cert_error_string(verdict));
}

static void receive_end(void *owner, lw_error *err) {
    connection *self = owner;
    if (!err && self->protocol && self->protocol->receive_end)
        self->protocol->receive_end(self);
    lw_error *fault = find_certificate_fault(self);
    if (fault) {
        lw_error_free(err);
        err = fault;
    }
    connection_close(self, err ? err : lw_error_new(LW_ERROR_CONNECTION, "the peer hung up"));
}

void connection_use_socket(connection *self, int socket) {
    static const channel_events events = {.ready = start_http, .data = receive, .end = receive_end};
    const config *config = self->transport->config;
    dial_free(self->dial);
    self->dial = NULL;

    /* An HTTP proxy forwards plain requests one by one, without a tunnel. */
    bool needs_tunnel = config->proxy.scheme && (endpoint_uses_tls(&config->server) ||
                                                 !text_equal(config->proxy.scheme, "http"));
    lw_error *err = channel_open(&self->channel, &self->transport->loop, socket, &events, self);
    if (err)
        connection_close(self, err);
    else if (needs_tunnel)
        tunnel_start(self);
    else
        connection_reach_server(self);
}
