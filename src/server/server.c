#include "server.h"

#include "alloc.h"
#include "api/api.h"
#include "auth/kubeconfig.h"
#include "auth/pki.h"
#include "auth/signer.h"
#include "auth/token_file.h"
#include "clock.h"
#include "errors.h"
#include "fault/injector.h"
#include "file.h"
#include "insight/habits.h"
#include "insight/roster.h"
#include "log.h"
#include "store/embedded.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LOOPS = 64,
    STOP_GRACE_MS = 2000,
    RETRY_MS = 100,
    TURN_PATIENCE_MS = 10 * 1000,
    RENEWAL_CHECK_MS = 60 * 60 * 1000,
    PRIVATE_FOLDER = 0700,
    LARGEST_PEM_FILE = 1024 * 1024,
};

struct server {
    server_options options;
    arena strings;
    const char *url;
    const char *inner_token;
    const char *inner_kubeconfig;
    const char *own_kubeconfig; /* set once it is ours to remove */
    int folder_lock;

    loop *loops[MOST_LOOPS];
    size_t loop_count;
    http_server *http;
    store *store;
    cache *cache;
    tracer *tracer;
    token_file *tokens;
    signer *signer;
    api api;
    atomic_bool is_ready; /* until then, `api` is not whole */

    buffer given_certificate;
    pki *pki; /* NULL with a given certificate; the renewer's, once that runs */
    pthread_t renewer;
    bool is_renewing;
    bool has_new_certificates; /* that are not yet served and in every kubeconfig */
    latch stop_renewing;
};

static const char *in_data_folder(server *self, const char *name) {
    const char *folder = self->options.data_folder;
    return folder ? arena_printf(&self->strings, "%s/%s", folder, name) : NULL;
}

/* The lock ends with the process, however that ends. */
static lw_error *claim_data_folder(server *self) {
    const char *folder = self->options.data_folder;
    if (!folder)
        return NULL;
    lw_error *err = file_make_folders(folder, PRIVATE_FOLDER);
    if (err)
        return err;

    self->folder_lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->folder_lock < 0)
        return error_from_errno(errno, "cannot open the data folder %s", folder);
    if (flock(self->folder_lock, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? lw_error_new(LW_ERROR_SYSTEM,
                                  "the data folder %s is in use by another process", folder)
                   : error_from_errno(errno, "cannot lock the data folder %s", folder);
    struct stat found;
    if (fstat(self->folder_lock, &found) == 0 && (found.st_mode & S_ISVTX))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "%s is shared between users: name a data folder inside it", folder);
    if (fchmod(self->folder_lock, PRIVATE_FOLDER) != 0)
        return error_from_errno(errno, "cannot make the data folder %s private", folder);
    return NULL;
}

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

static lw_error *load_credentials(server *self) {
    static const char *const inner_groups[] = {GROUP_MASTERS, NULL};
    const char *key_path = self->options.token_key_path;
    if (!key_path && self->options.authority_folder)
        key_path =
            arena_printf(&self->strings, "%s/service-accounts.key", self->options.authority_folder);
    if (!key_path && !self->options.given_certificate_path)
        key_path = in_data_folder(self, "pki/service-accounts.key");
    self->signer = signer_new(key_path);
    lw_error *err = token_file_load(&self->tokens, self->options.token_path);
    if (!err)
        self->inner_token =
            token_file_admit(self->tokens, (user){.name = USER_LISTWATCH, .groups = inner_groups});
    return err;
}

static const char *const *list_hosts(server *self) {
    size_t count = 0;
    while (self->options.extra_hosts && self->options.extra_hosts[count])
        count++;
    const char **hosts = arena_zeroed(&self->strings, count + 2, sizeof *hosts);
    for (size_t i = 0; i < count; i++)
        hosts[i] = self->options.extra_hosts[i];
    hosts[count] = text_or_null(http_server_host(self->http));
    return hosts;
}

typedef struct certificate_work {
    server *server;
    const char *folder;
    const char *const *hosts;
    lw_error *err;
} certificate_work;

static lw_error *use_given_certificate(server *self) {
    const server_options *options = &self->options;
    buffer key = {0};
    buffer authorities = {0};
    lw_error *err =
        file_read(&self->given_certificate, options->given_certificate_path, LARGEST_PEM_FILE);
    if (!err)
        err = file_read(&key, options->given_key_path, LARGEST_PEM_FILE);
    if (!err && options->given_authorities_path)
        err = file_read(&authorities, options->given_authorities_path, LARGEST_PEM_FILE);
    if (!err)
        err = http_server_set_identity(
            self->http, &(tls_identity){buffer_bytes(&self->given_certificate), buffer_bytes(&key),
                                        buffer_bytes(&authorities)});
    buffer_free(&key);
    buffer_free(&authorities);
    return err;
}

static lw_error *take_turn_at(int *lock, const char *folder) {
    lw_error *err = file_make_folders(folder, PRIVATE_FOLDER);
    if (err)
        return err;
    *lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int waited_ms = 0; *lock >= 0; waited_ms += RETRY_MS) {
        if (flock(*lock, LOCK_EX | LOCK_NB) == 0)
            return NULL;
        if (errno != EWOULDBLOCK)
            break;
        if (waited_ms >= TURN_PATIENCE_MS)
            return lw_error_new(LW_ERROR_SYSTEM, "%s stays locked; is it a data folder?", folder);
        latch_wait_for(&(latch){0}, RETRY_MS);
    }
    return error_from_errno(errno, "cannot lock %s", folder);
}

/* Replicas that start together take turns, so the first makes the keys and the others find them.
 * The token key is made now rather than on first use, since the folder may be copied. */
static lw_error *open_shared_authority(const certificate_work *work) {
    server *self = work->server;
    const char *folder = self->options.authority_folder;
    arena scratch = {0};
    json *ignored = NULL;
    int lock = -1;
    lw_error *err = take_turn_at(&lock, folder);
    if (!err)
        err = pki_open_shared(&self->pki, work->folder, folder, work->hosts, clock_unix_us());
    if (!err)
        err = signer_public_key(&ignored, self->signer, &scratch);
    if (lock >= 0)
        close(lock);
    arena_free(&scratch);
    return err;
}

static void *open_certificates(void *argument) {
    certificate_work *work = argument;
    server *self = work->server;
    if (self->options.given_certificate_path) {
        work->err = use_given_certificate(self);
        return NULL;
    }
    work->err = self->options.authority_folder
                    ? open_shared_authority(work)
                    : pki_open(&self->pki, work->folder, work->hosts, clock_unix_us());
    if (!work->err) {
        tls_identity identity = pki_identity(self->pki);
        work->err = http_server_set_identity(self->http, &identity);
    }
    return NULL;
}

static lw_error *open_store(server *self) {
    const server_options *options = &self->options;
    if (options->etcd.urls) {
        if (options->data_folder && file_exists(in_data_folder(self, "store")))
            log_warn("the objects of the embedded store in the data folder are not served",
                     LOG_TEXT("folder", options->data_folder));
        etcd_options etcd = options->etcd;
        etcd.prefix = etcd.prefix ? etcd.prefix : ETCD_DEFAULT_PREFIX;
        etcd.history_age_ms = options->history_age_ms;
        return etcd_open(&self->store, &etcd);
    }
    /* Clients that keep their credentials come back with the last run's revisions. Were those used
     * again, a watch would skip events and never know. */
    bool outlives_objects = options->is_in_memory && options->data_folder;
    return embedded_open(&self->store,
                         &(embedded_options){
                             .folder = options->is_in_memory ? NULL : in_data_folder(self, "store"),
                             .history_age_ms = options->history_age_ms,
                             .history_bytes = options->history_bytes,
                             .first_revision = outlives_objects ? clock_unix_us() : 0,
                         });
}

static lw_error *open_objects(server *self) {
    const server_options *options = &self->options;
    lw_error *err =
        cache_open(&self->cache, self->store,
                   &(cache_options){self->loops[0], (size_t)options->ring_bytes, self->tracer});
    if (err)
        return err;

    return registry_open(
        &self->api.registry,
        &(registry_options){
            .store = self->store,
            .cache = self->cache,
            .tracer = self->tracer,
            .loop = self->loops[0],
            .tokens = self->tokens,
            .signer = self->signer,
            .token_issuer = options->token_issuer,
            .service_network = options->service_network,
            .port = http_server_port(self->http),
            .is_exposed = !http_server_is_loopback(self->http),
            .allows_unenforced_admission = options->allows_unenforced_admission,
            .event_lifetime_seconds = (options->event_lifetime_ms + MILLISECONDS_PER_SECOND - 1) /
                                      MILLISECONDS_PER_SECOND,
        });
}

/* Side by side, since on a first start each takes half of the time. etcd may take any time, so its
 * objects are loaded only once clients can be told to wait. */
static lw_error *open_objects_and_certificates(server *self) {
    certificate_work work = {self, in_data_folder(self, "pki"), list_hosts(self)};
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, open_certificates, &work);
    if (failure)
        return error_from_errno(failure, "cannot start a thread");
    lw_error *err = open_store(self);
    if (!err && !self->options.etcd.urls)
        err = open_objects(self);
    pthread_join(thread, NULL);
    if (err)
        lw_error_free(work.err);
    return err ? err : work.err;
}

/* What vouches for this server. A given certificate comes without its authority. */
static bytes trusted_certificate(server *self) {
    return self->pki ? pki_identity(self->pki).client_authorities
                     : buffer_bytes(&self->given_certificate);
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
    self->api.metrics = metrics_new();
    self->api.roster = roster_new();
    self->api.habits = habits_new();
    self->api.injector = make_injector(&self->options);
    self->api.openapi = openapi_cache_new();
    self->api.bookmark_interval_ms = self->options.bookmark_interval_ms;
    http_server_start(self->http, self->loops, self->loop_count, handle, self);
    self->inner_kubeconfig =
        kubeconfig_compose(&self->strings, &(kubeconfig_parts){self->url, trusted_certificate(self),
                                                               self->inner_token});
    return NULL;
}

static bool is_worth_retrying(const lw_error *err) {
    return lw_error_is(err, ETCD_ERROR_UNAVAILABLE) || lw_error_is(err, LW_ERROR_TIMEOUT) ||
           lw_error_is(err, LW_ERROR_EXPIRED) || lw_error_is(err, CACHE_ERROR_BEHIND);
}

static lw_error *await_etcd(server *self) {
    int64_t patience_ms = self->options.etcd_patience_ms;
    int64_t deadline_ms = patience_ms ? clock_monotonic_ms() + patience_ms : INT64_MAX;
    while (!self->is_ready) {
        lw_error *err = open_objects(self);
        self->is_ready = !err;
        if (!is_worth_retrying(err) || clock_monotonic_ms() > deadline_ms)
            return err;
        log_debug("waiting for etcd", LOG_CAUSE(err));
        lw_error_free(err);
        cache_close(self->cache);
        self->cache = NULL;
        if (self->options.should_stop && self->options.should_stop())
            return lw_error_new(LW_ERROR_CANCELED, "stopped while waiting for etcd");
        latch_wait_for(&(latch){0}, RETRY_MS);
    }
    return NULL;
}

/* The one that was asked for comes last, since its appearance says that all is ready. */
static lw_error *write_kubeconfigs(server *self) {
    lw_error *err = self->own_kubeconfig
                        ? pki_write_kubeconfig(self->pki, self->own_kubeconfig, self->url)
                        : NULL;
    if (!err && self->options.kubeconfig_path)
        err = pki_write_kubeconfig(self->pki, self->options.kubeconfig_path, self->url);
    return err;
}

static lw_error *renew_certificates(server *self) {
    bool has_changed = false;
    lw_error *err = pki_renew(&has_changed, self->pki, clock_unix_us());
    self->has_new_certificates |= has_changed;
    if (err || !self->has_new_certificates)
        return err;
    tls_identity identity = pki_identity(self->pki);
    err = http_server_set_identity(self->http, &identity);
    if (!err)
        err = write_kubeconfigs(self);
    if (err)
        return err;
    self->has_new_certificates = false;
    log_info("renewed the certificates");
    return NULL;
}

/* A thread rather than a task, because it syncs files. */
static void *keep_renewing(void *argument) {
    server *self = argument;
    while (!latch_wait_for(&self->stop_renewing, RENEWAL_CHECK_MS)) {
        lw_error *err = renew_certificates(self);
        if (err)
            log_error("cannot renew the certificates", LOG_CAUSE(err));
        lw_error_free(err);
    }
    return NULL;
}

static lw_error *start_renewer(server *self) {
    int failure = pthread_create(&self->renewer, NULL, keep_renewing, self);
    self->is_renewing = !failure;
    return failure ? error_from_errno(failure, "cannot start a thread") : NULL;
}

lw_error *server_start(server **out, const server_options *options) {
    static lw_error *(*const steps[])(server *) = {
        load_credentials,
        claim_data_folder,
        bind_address,
        start_loops,
        open_objects_and_certificates,
        serve,
        await_etcd,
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

lw_error *server_announce(server *self) {
    if (!self->pki)
        return NULL;
    self->own_kubeconfig = in_data_folder(self, SERVER_KUBECONFIG_NAME);
    lw_error *err = write_kubeconfigs(self);
    return err ? err : start_renewer(self);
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
