#include "rest/client.h"

#include "alloc.h"
#include "clock.h"
#include "errors.h"
#include "options.h"
#include "rest/discovery.h"

#include <errno.h>
#include <math.h>

enum {
    DEFAULT_RETRIES = 10,
    DEFAULT_HEALTH_CHECK_MS = 30 * 1000,
    MOST_HEALTH_CHECK_MS = 24 * 3600 * 1000,
    DEFAULT_BURST_SECONDS = 2,
    MOST_FIELD_MANAGER_BYTES = 128,
};

static lw_error *apply_defaults(lw_client *self) {
    lw_client_options *options = &self->options;
    if (!(options->requests_per_second >= 0) || options->burst < 0 || options->health_check_ms < 0)
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "requests_per_second, burst and health_check_ms cannot be negative");
    if (options->retries == 0)
        options->retries = DEFAULT_RETRIES;
    if (options->health_check_ms == 0)
        options->health_check_ms = DEFAULT_HEALTH_CHECK_MS;
    if (options->health_check_ms > MOST_HEALTH_CHECK_MS)
        options->health_check_ms = MOST_HEALTH_CHECK_MS;
    if (options->burst == 0)
        options->burst =
            (int)fmin(ceil(options->requests_per_second * DEFAULT_BURST_SECONDS), INT32_MAX);

    arena *arena = &self->config.arena;
    options->kubeconfig = options->kubeconfig_text = options->context = options->server = NULL;
    options->user_agent = text_is_empty(options->user_agent)
                              ? arena_printf(arena, "%s/unknown listwatch/%s",
                                             program_invocation_short_name, LISTWATCH_VERSION)
                              : arena_string(arena, options->user_agent);
    if (!options->user_agent)
        return error_out_of_memory();
    size_t length = strcspn(options->user_agent, "/");
    self->field_manager =
        arena_copy(arena, options->user_agent,
                   length < MOST_FIELD_MANAGER_BYTES ? length : MOST_FIELD_MANAGER_BYTES);
    return self->field_manager ? NULL : error_out_of_memory();
}

static void pass_on_tls(SSL_CTX *settings, void *transport) {
    transport_set_tls(transport, settings);
}

lw_error *client_new(lw_client **out, const lw_client_options *options,
                     const char *account_folder) {
    *out = NULL;
    lw_client *self = ALLOC(lw_client);
    if (!self)
        return error_out_of_memory();
    atomic_init(&self->references, 1);
    pthread_mutex_init(&self->mutex, NULL);

    lw_error *err = OPTIONS_READ(&self->options, options);
    if (!err)
        err = config_load(&self->config, &self->options, account_folder);
    if (!err)
        err = apply_defaults(self);
    if (!err)
        err = transport_new(&self->transport, &self->config, self->options.health_check_ms);
    if (!err)
        err = credentials_new(&self->credentials, &self->config, pass_on_tls, self->transport);
    if (err)
        lw_client_free(self);
    else
        *out = self;
    return err;
}

lw_error *lw_client_new(lw_client **out, const lw_client_options *options) {
    return client_new(out, options, SERVICE_ACCOUNT_FOLDER);
}

lw_client *client_ref(lw_client *client) {
    atomic_fetch_add(&client->references, 1);
    return client;
}

void lw_client_free(lw_client *client) {
    if (!client || atomic_fetch_sub(&client->references, 1) != 1)
        return;
    transport_free(client->transport);
    credentials_free(client->credentials);
    config_free(&client->config);
    hash_map_free(&client->resources);
    arena_free(&client->resource_arena);
    pthread_mutex_destroy(&client->mutex);
    alloc_free(client);
}

const char *lw_client_server(const lw_client *client) {
    return client->config.url;
}

const char *lw_client_namespace(const lw_client *client) {
    return client->config.namespace_name;
}

/* A token bucket kept as one number. Each request reserves its turn, so they go in order. */
lw_error *client_await_turn(lw_client *self, lw_context *ctx) {
    if (self->options.requests_per_second == 0)
        return NULL;
    double interval = MILLISECONDS_PER_SECOND / self->options.requests_per_second;
    pthread_mutex_lock(&self->mutex);
    double now = (double)library_now_ms();
    self->next_turn_ms = fmax(self->next_turn_ms, now) + interval;
    double wait = floor(self->next_turn_ms - self->options.burst * interval - now + 0.5);
    pthread_mutex_unlock(&self->mutex);
    if (wait <= 0 || lw_context_sleep(ctx, (int64_t)fmin(wait, INT32_MAX)))
        return NULL;

    pthread_mutex_lock(&self->mutex);
    self->next_turn_ms -= interval; /* or requests that gave up would delay all later ones */
    pthread_mutex_unlock(&self->mutex);
    return lw_error_wrap(lw_context_error(ctx), "waiting for the client's rate limit");
}
