/* One thread at a time refreshes, without the mutex; the others wait where a context can reach
 * them. Only that thread writes `current`, so it may read it unlocked.
 *
 * Lock order: this mutex, then whatever the listener takes. */
#include "config/credentials.h"

#include "alloc.h"
#include "clock.h"
#include "config/plugin.h"
#include "config/tls.h"
#include "context.h"
#include "errors.h"
#include "file.h"

#include <openssl/ssl.h>

enum {
    FILE_LIFETIME_MS = 10 * 1000,
    MOST_FILE_BYTES = 16 * 1024 * 1024,
};

typedef struct material {
    arena arena;
    bytes parts[SOURCE_COUNT];
    int64_t plugin_expiry_us; /* by the calendar, which also runs while the machine sleeps */
} material;

struct credentials {
    const config *config;
    tls_listener *listener;
    void *argument;

    pthread_mutex_t mutex;
    condition refreshed;
    bool is_refreshing;
    bool needs_plugin;
    int64_t files_due;
    credentials_stamp stamp;
    material current;
};

static bytes keep(material *self, bytes data) {
    const char *copy = arena_copy(&self->arena, data.data, data.length);
    return (bytes){copy, copy ? data.length : 0};
}

static bytes trim(bytes text) {
    while (text.length > 0 && strchr(" \t\r\n", text.data[text.length - 1]))
        text.length--;
    while (text.length > 0 && strchr(" \t\r\n", text.data[0]))
        text = (bytes){text.data + 1, text.length - 1};
    return text;
}

/* A file that cannot be read, as in the middle of its replacement, leaves `fallback` in force. */
static lw_error *read_part(material *self, source_name name, const char *path, bytes fallback) {
    buffer content = {0};
    lw_error *err = path ? file_read(&content, path, MOST_FILE_BYTES) : NULL;
    bytes found = trim(buffer_bytes(&content));
    if (path && !err && found.length == 0)
        err = lw_error_new(LW_ERROR_BAD_INPUT, "%s is empty", path);
    self->parts[name] = keep(self, path && !err ? found : fallback);
    buffer_free(&content);
    if (fallback.length == 0 || lw_error_is(err, LW_ERROR_OUT_OF_MEMORY))
        return err;
    lw_error_free(err);
    return NULL;
}

static lw_error *read_plugin(material *self, lw_context *ctx, const config *config) {
    json *status = NULL;
    lw_error *err = plugin_run(&status, &self->arena, ctx, config, self->parts[SOURCE_AUTHORITY]);
    if (err)
        return err;
    self->parts[SOURCE_TOKEN] = bytes_of(json_text_at(status, "token"));
    self->parts[SOURCE_CERTIFICATE] = bytes_of(json_text_at(status, "clientCertificateData"));
    self->parts[SOURCE_KEY] = bytes_of(json_text_at(status, "clientKeyData"));
    self->plugin_expiry_us = LW_FOREVER;
    if (json_has(status, "expirationTimestamp") &&
        !timestamp_parse(json_text_at(status, "expirationTimestamp"), &self->plugin_expiry_us))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "the credential plugin's expirationTimestamp is not RFC 3339");
    return NULL;
}

static lw_error *fetch(material *out, lw_context *ctx, const credentials *self, bool runs_plugin) {
    out->plugin_expiry_us = self->current.plugin_expiry_us;
    lw_error *err = NULL;
    for (source_name name = 0; name < SOURCE_COUNT && !err; name++) {
        const config_source *source = &self->config->sources[name];
        bytes earlier = self->current.parts[name];
        err = read_part(out, name, source->path, earlier.length > 0 ? earlier : source->data);
    }
    if (!err && runs_plugin)
        err = read_plugin(out, ctx, self->config);
    return !err && out->arena.failed ? error_out_of_memory() : err;
}

static bool differs(const material *a, const material *b, source_name name) {
    return !bytes_equal(a->parts[name], b->parts[name]);
}

/* `*out` stays NULL if the settings in use are still right. */
static lw_error *make_tls(SSL_CTX **out, const credentials *self, material *fresh,
                          bool ran_plugin) {
    static const source_name names[] = {SOURCE_AUTHORITY, SOURCE_CERTIFICATE, SOURCE_KEY};
    bool is_first = self->stamp.reading == 0;
    bool is_changed = is_first;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        is_changed |= differs(fresh, &self->current, names[i]);
    if (!is_changed || !endpoint_uses_tls(&self->config->server))
        return NULL;

    lw_error *err = tls_settings_new(out, self->config, fresh->parts[SOURCE_AUTHORITY],
                                     fresh->parts[SOURCE_CERTIFICATE], fresh->parts[SOURCE_KEY]);
    if (!err || is_first || ran_plugin)
        return err;

    /* A certificate and its key are not replaced in one step. The old pair serves until then. */
    lw_error_free(err);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        fresh->parts[names[i]] = keep(fresh, self->current.parts[names[i]]);
    return fresh->arena.failed ? error_out_of_memory() : NULL;
}

/* Is called, and returns, with the mutex held. */
static lw_error *refresh(credentials *self, lw_context *ctx, bool runs_plugin) {
    self->is_refreshing = true;
    pthread_mutex_unlock(&self->mutex);
    material fresh = {0};
    SSL_CTX *settings = NULL;
    lw_error *err = fetch(&fresh, ctx, self, runs_plugin);
    if (!err)
        err = make_tls(&settings, self, &fresh, runs_plugin);
    pthread_mutex_lock(&self->mutex);

    if (settings)
        self->listener(settings, self->argument);
    if (!err) {
        self->stamp.reading++;
        self->stamp.change += settings || differs(&fresh, &self->current, SOURCE_TOKEN);
        self->files_due = library_deadline_after(FILE_LIFETIME_MS);
        self->needs_plugin &= !runs_plugin;
        arena_free(&self->current.arena);
        self->current = fresh;
    } else {
        arena_free(&fresh.arena);
    }
    SSL_CTX_free(settings);
    self->is_refreshing = false;
    condition_broadcast(&self->refreshed);
    return err;
}

static lw_error *make_current(credentials *self, lw_context *ctx) {
    while (self->is_refreshing) {
        if (!condition_wait(&self->refreshed, &self->mutex, ctx, LW_FOREVER))
            return lw_context_error(ctx);
    }
    bool runs_plugin = self->config->exec &&
                       (self->needs_plugin || clock_unix_us() >= self->current.plugin_expiry_us);
    return runs_plugin || library_now_ms() >= self->files_due ? refresh(self, ctx, runs_plugin)
                                                              : NULL;
}

lw_error *credentials_get(const char **authorization, credentials_stamp *stamp, arena *arena,
                          lw_context *ctx, credentials *self) {
    pthread_mutex_lock(&self->mutex);
    lw_error *err = make_current(self, ctx);
    bytes token = self->current.parts[SOURCE_TOKEN];
    *authorization = token.length > 0 ? arena_printf(arena, "Bearer %s", token.data)
                                      : self->config->basic_authorization;
    *stamp = self->stamp;
    pthread_mutex_unlock(&self->mutex);
    return !err && arena->failed ? error_out_of_memory() : err;
}

void credentials_doubt(credentials *self, credentials_stamp stamp, bool was_refused) {
    pthread_mutex_lock(&self->mutex);
    if (stamp.reading == self->stamp.reading) {
        self->files_due = 0;
        self->needs_plugin |= was_refused;
    }
    pthread_mutex_unlock(&self->mutex);
}

lw_error *credentials_new(credentials **out, const config *config, tls_listener *listener,
                          void *argument) {
    credentials *self = *out = ALLOC(credentials);
    if (!self)
        return error_out_of_memory();
    *self = (credentials){.config = config, .listener = listener, .argument = argument};
    pthread_mutex_init(&self->mutex, NULL);
    condition_init(&self->refreshed);

    pthread_mutex_lock(&self->mutex);
    lw_error *err = refresh(self, NULL, false);
    pthread_mutex_unlock(&self->mutex);
    if (err) {
        credentials_free(self);
        *out = NULL;
    }
    return err;
}

void credentials_free(credentials *self) {
    if (!self)
        return;
    arena_free(&self->current.arena);
    pthread_mutex_destroy(&self->mutex);
    alloc_free(self);
}
