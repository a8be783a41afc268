/* Starting and stopping, step by step. */
#include "alloc.h"
#include "auth/kubeconfig.h"
#include "clock.h"
#include "errors.h"
#include "fault/injector.h"
#include "insight/habits.h"
#include "insight/roster.h"
#include "log.h"
#include "server_internal.h"

#include <sched.h>
#include <unistd.h>

enum {
    STOP_GRACE_MS = 2000
};

static size_t count_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

static lw_error *start_loops(server *self) {
    size_t wanted = self->options.thread_count ? (size_t)self->options.thread_count : count_cores();
    for (; self->loop_count < wanted && self->loop_count < MOST_LOOPS; self->loop_count++) {
        lw_error *err = loop_start(&self->loops[self->loop_count],
                                   arena_printf(&self->strings, "loop-%zu", self->loop_count));
        if (err)
            return err;
    }
    return NULL;
}

static lw_error *bind_address(server *self) {
    lw_error *err = http_server_bind(&self->http, self->options.address);
    if (err)
        return err;
    const char *host = http_server_host(self->http);
    if (text_is_one_of(host, TEXT_LIST("", "0.0.0.0", "::")))
        host = "127.0.0.1";
    self->api.address = arena_printf(&self->strings, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host,
                                     http_server_port(self->http));
    self->url = arena_printf(&self->strings, "https://%s", self->api.address);
    return NULL;
}

static lw_error *load_tokens(server *self) {
    static const char *const inner_groups[] = {GROUP_MASTERS, NULL};
    lw_error *err = token_file_load(&self->tokens, self->options.token_path);
    if (!err)
        self->inner_token =
            token_file_admit(self->tokens, (user){.name = USER_LISTWATCH, .groups = inner_groups});
    return err;
}

static lw_error *make_signer(server *self) {
    const char *key_path = self->options.token_key_path;
    if (!key_path && self->options.authority_folder)
        key_path =
            arena_printf(&self->strings, "%s/service-accounts.key", self->options.authority_folder);
    if (!key_path && !self->options.given_certificate_path)
        key_path = server_data_path(self, "pki/service-accounts.key");
    self->signer = signer_new(key_path);
    return NULL;
}

/* Side by side, since on a first start each takes half of the time. */
static lw_error *open_objects_and_certificates(server *self) {
    certificate_work work = {self, server_data_path(self, "pki"), server_list_hosts(self)};
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, server_open_certificates, &work);
    if (failure)
        return error_from_errno(failure, "cannot start a thread");
    lw_error *err = server_open_objects(self);
    pthread_join(thread, NULL);
    if (err)
        lw_error_free(work.err);
    return err ? err : work.err;
}

static void handle(exchange *exchange, void *context) {
    server *self = context;
    if (self->is_ready)
        api_handle(exchange, &self->api);
    else
        api_handle_while_starting(exchange);
}

static injector *make_injector(const server_options *options) {
    injector *made = options->allows_faults || options->has_chaos ? injector_new() : NULL;
    if (options->has_chaos) {
        injector_add_chaos(made, options->chaos_seed, options->chaos_agent);
        log_warn("chaos: requests and watches will go wrong on purpose",
                 LOG_NUMBER("seed", options->chaos_seed));
    }
    return made;
}

static lw_error *serve(server *self) {
    self->is_ready = self->api.registry != NULL;
    self->api.http = self->http;
    self->api.loops = self->loops;
    self->api.loop_count = self->loop_count;
    self->api.metrics = metrics_new();
    self->api.roster = roster_new();
    self->api.habits = habits_new();
    self->api.injector = make_injector(&self->options);
    self->api.openapi = openapi_cache_new();
    self->api.bookmark_interval_ms = self->options.bookmark_interval_ms;
    http_server_start(self->http, self->loops, self->loop_count, handle, self);
    self->inner_kubeconfig = kubeconfig_compose(
        &self->strings,
        &(kubeconfig_parts){self->url, server_trusted_certificate(self), self->inner_token});
    return NULL;
}

lw_error *server_start(server **out, const server_options *options) {
    static lw_error *(*const steps[])(server *) = {
        load_tokens, server_claim_data_folder,      make_signer, bind_address,
        start_loops, open_objects_and_certificates, serve,       server_await_etcd,
    };
    int64_t began_ms = clock_monotonic_ms();
    server *self = ALLOC(server);
    self->options = *options;
    self->folder_lock = -1;
    self->tracer = tracer_new();
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        lw_error *err = steps[i](self);
        if (err) {
            server_stop(self);
            return err;
        }
    }

    alloc_release_spare_room();
    log_info("serving", LOG_TEXT("url", self->url),
             LOG_TEXT("store", options->etcd.urls      ? options->etcd.urls
                               : options->is_in_memory ? "memory"
                                                       : options->data_folder),
             LOG_NUMBER("revision", cache_revision(self->cache)),
             LOG_NUMBER("threads", self->loop_count),
             LOG_NUMBER("start_ms", clock_monotonic_ms() - began_ms));
    *out = self;
    return NULL;
}

const char *server_inner_kubeconfig(const server *self) {
    return self->inner_kubeconfig;
}

const char *server_url(const server *self) {
    return self->url;
}

void server_stop(server *self) {
    latch_open(&self->stop_renewing);
    if (self->is_renewing)
        pthread_join(self->renewer, NULL);
    if (self->own_kubeconfig)
        unlink(self->own_kubeconfig);

    if (self->http)
        http_server_stop(self->http, STOP_GRACE_MS);
    registry_close(self->api.registry);
    if (self->cache)
        cache_close(self->cache);
    if (self->store)
        store_close(self->store);
    for (size_t i = 0; i < self->loop_count; i++)
        loop_finish(self->loops[i]);

    metrics_free(self->api.metrics);
    roster_free(self->api.roster);
    habits_free(self->api.habits);
    injector_free(self->api.injector);
    tracer_free(self->tracer);
    if (self->api.openapi)
        openapi_cache_free(self->api.openapi);
    token_file_free(self->tokens);
    signer_free(self->signer);
    pki_close(self->pki);
    buffer_free(&self->given_certificate);
    if (self->folder_lock >= 0)
        close(self->folder_lock);
    arena_free(&self->strings);
    alloc_free(self);
}
