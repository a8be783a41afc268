/* The server's certificates and the administrator's kubeconfigs: opening and renewing them. */
#include "clock.h"
#include "errors.h"
#include "file.h"
#include "log.h"
#include "server_internal.h"

#include <unistd.h>

enum {
    RENEWAL_CHECK_MS = 60 * 60 * 1000,
    LARGEST_PEM_FILE = 1024 * 1024,
};

const char *const *server_list_hosts(server *self) {
    size_t count = 0;
    while (self->options.extra_hosts && self->options.extra_hosts[count])
        count++;
    const char **hosts = arena_zeroed(&self->strings, count + 2, sizeof *hosts);
    for (size_t i = 0; i < count; i++)
        hosts[i] = self->options.extra_hosts[i];
    hosts[count] = text_or_null(http_server_host(self->http));
    return hosts;
}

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

/* Replicas that start together take turns, so the first makes the keys and the others find them.
 * The token key is made now rather than on first use, since the folder may be copied. */
static lw_error *open_shared_authority(const certificate_work *work) {
    server *self = work->server;
    const char *folder = self->options.authority_folder;
    arena scratch = {0};
    json *ignored = NULL;
    int lock = -1;
    lw_error *err = server_take_turn_at(&lock, folder);
    if (!err)
        err = pki_open_shared(&self->pki, work->folder, folder, work->hosts, clock_unix_us());
    if (!err)
        err = signer_public_key(&ignored, self->signer, &scratch);
    if (lock >= 0)
        close(lock);
    arena_free(&scratch);
    return err;
}

void *server_open_certificates(void *argument) {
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

bytes server_trusted_certificate(server *self) {
    return self->pki ? pki_identity(self->pki).client_authorities
                     : buffer_bytes(&self->given_certificate);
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

lw_error *server_announce(server *self) {
    if (!self->pki)
        return NULL;
    self->own_kubeconfig = self->shared_folder
                               ? arena_printf(&self->strings, "%s/%d." SERVER_KUBECONFIG_NAME,
                                              self->shared_folder, http_server_port(self->http))
                               : server_data_path(self, SERVER_KUBECONFIG_NAME);
    lw_error *err = write_kubeconfigs(self);
    return err ? err : start_renewer(self);
}

const char *server_kubeconfig_path(const server *self) {
    return self->options.kubeconfig_path ? self->options.kubeconfig_path : self->own_kubeconfig;
}
