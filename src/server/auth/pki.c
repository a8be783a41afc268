/* The folder holds NAME.key and NAME.crt for the names ca, server and admin. A key is written once
 * and before its certificate, and each file is replaced whole, so whatever a crash leaves behind is
 * either complete or lacks something that the next start makes. */
#include "auth/pki.h"

#include "alloc.h"
#include "auth/certificate.h"
#include "auth/kubeconfig.h"
#include "auth/pem.h"
#include "auth/user.h"
#include "clock.h"
#include "errors.h"
#include "file.h"
#include "net/channel.h"

#include <errno.h>
#include <limits.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECONDS_PER_YEAR (INT64_C(365) * 24 * 60 * 60)

enum {
    BACKDATING_SECONDS = 60 * 60, /* for clients whose clocks are behind */
    LARGEST_FILE = 1024 * 1024,
};

typedef struct role {
    const char *file_stem;
    certificate_use use;
    const char *name;
    const char *organization;
    int64_t life_seconds;
} role;

enum {
    AUTHORITY,
    SERVER,
    ADMINISTRATOR,
    ROLE_COUNT,
};

static const role roles[ROLE_COUNT] = {
    {"ca", CERTIFICATE_AUTHORITY, "listwatch-ca", NULL, 10 * SECONDS_PER_YEAR},
    {"server", CERTIFICATE_SERVER, "listwatch", NULL, SECONDS_PER_YEAR},
    {"admin", CERTIFICATE_CLIENT, "admin", GROUP_MASTERS, SECONDS_PER_YEAR},
};

typedef struct credential {
    const role *role;
    const char *key_path; /* NULL in memory */
    const char *certificate_path;
    EVP_PKEY *key;
    X509 *certificate;
    buffer key_pem;
    buffer certificate_pem;
    bool has_unsaved_key;
    bool has_unsaved_certificate;
} credential;

struct pki {
    arena paths;
    GENERAL_NAMES *hosts;
    credential credentials[ROLE_COUNT];
};

/* Loading. */

static lw_error *damaged(const char *path, const char *cause) {
    ERR_clear_error();
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "%s %s; restore it, or remove it to have a new one made", path, cause);
}

static lw_error *load_key(credential *self) {
    lw_error *err = file_read(&self->key_pem, self->key_path, LARGEST_FILE);
    if (err)
        return err;
    self->key = pem_read_key(buffer_bytes(&self->key_pem));
    return self->key ? NULL : damaged(self->key_path, "is not a private key in PEM");
}

static lw_error *load_certificate(credential *self) {
    lw_error *err = file_read(&self->certificate_pem, self->certificate_path, LARGEST_FILE);
    if (err)
        return err;
    certificate_list *all = pem_read_certificates(buffer_bytes(&self->certificate_pem));
    self->certificate = all ? sk_X509_shift(all) : NULL;
    sk_X509_pop_free(all, X509_free);
    if (!self->certificate)
        return damaged(self->certificate_path, "is not a certificate in PEM");
    if (!self->key)
        return damaged(self->certificate_path, "has lost the key file beside it");
    if (X509_check_private_key(self->certificate, self->key) != 1)
        return damaged(self->certificate_path, "does not belong to the key beside it");
    if (self->role->use == CERTIFICATE_AUTHORITY && !X509_check_ca(self->certificate))
        return damaged(self->certificate_path, "is not a certificate authority's");
    return NULL;
}

static lw_error *load_credential(pki *self, size_t index, const char *folder) {
    credential *each = &self->credentials[index];
    each->key_path = arena_printf(&self->paths, "%s/%s.key", folder, roles[index].file_stem);
    each->certificate_path =
        arena_printf(&self->paths, "%s/%s.crt", folder, roles[index].file_stem);
    lw_error *err = file_exists(each->key_path) ? load_key(each) : NULL;
    return !err && file_exists(each->certificate_path) ? load_certificate(each) : err;
}

static lw_error *load(pki *self, const char *folder, const char *authority_folder) {
    if (folder && ((mkdir(folder, S_IRWXU) != 0 && errno != EEXIST) || chmod(folder, S_IRWXU) != 0))
        return error_from_errno(errno, "cannot make %s", folder);
    lw_error *err = load_credential(self, AUTHORITY, authority_folder);
    for (size_t i = SERVER; folder && !err && i < ROLE_COUNT; i++)
        err = load_credential(self, i, folder);

    /* The last start may have crashed between renaming a file and syncing that. */
    if (!err)
        err = file_sync_parent(self->credentials[AUTHORITY].key_path);
    if (!err && folder && !text_equal(folder, authority_folder))
        err = file_sync_parent(self->credentials[SERVER].key_path);
    return err || self->credentials[AUTHORITY].key ? err : file_sync_parent(authority_folder);
}

/* Issuing. */

static lw_error *make_key(credential *self) {
    self->key = EVP_EC_gen("P-256");
    if (!self->key || !pem_write_key(&self->key_pem, self->key))
        return tls_error(LW_ERROR_SYSTEM, "cannot make a key");
    self->has_unsaved_key = true;
    return NULL;
}

/* Takes `certificate`. On failure the former one stays. */
static lw_error *install(credential *self, X509 *certificate) {
    buffer pem = {0};
    if (!pem_write_certificate(&pem, certificate)) {
        X509_free(certificate);
        buffer_free(&pem);
        return tls_error(LW_ERROR_SYSTEM, "cannot write a certificate");
    }
    X509_free(self->certificate);
    buffer_free(&self->certificate_pem);
    self->certificate = certificate;
    self->certificate_pem = pem;
    self->has_unsaved_certificate = true;
    return NULL;
}

static lw_error *issue(pki *self, credential *target, int64_t now) {
    const role *kind = target->role;
    const credential *authority = &self->credentials[AUTHORITY];
    bool is_authority = target == authority;
    X509_NAME *subject = is_authority && target->certificate
                             ? X509_NAME_dup(X509_get_subject_name(target->certificate))
                             : certificate_subject(kind->name, kind->organization);
    const certificate_order order = {
        .use = kind->use,
        .subject = subject,
        .hosts = self->hosts,
        .key = target->key,
        .not_before = now - BACKDATING_SECONDS,
        .not_after = now + kind->life_seconds,
        .issuer = is_authority ? NULL : authority->certificate,
        .issuer_key = authority->key,
    };
    X509 *certificate = NULL;
    lw_error *err = certificate_issue(&certificate, &order);
    X509_NAME_free(subject);
    return err ? err : install(target, certificate);
}

static bool is_due(const credential *self, int64_t now) {
    if (!self->certificate)
        return true;
    int64_t start = certificate_time(X509_get0_notBefore(self->certificate));
    int64_t end = certificate_time(X509_get0_notAfter(self->certificate));
    return now < start || now >= end - (end - start) / 3;
}

/* A certificate from the folder may be for other hosts, or from an authority that was removed. */
static void forget_if_outdated(pki *self, credential *leaf) {
    const credential *authority = &self->credentials[AUTHORITY];
    X509 *certificate = leaf->certificate;
    if (!certificate || (authority->key && X509_verify(certificate, authority->key) == 1 &&
                         (leaf->role->use != CERTIFICATE_SERVER ||
                          certificate_has_hosts(certificate, self->hosts))))
        return;
    ERR_clear_error();
    X509_free(certificate);
    leaf->certificate = NULL;
}

/* All keys, and then all certificates. After a failure, the next call tries them all again. */
static lw_error *save(bool *changed, pki *self) {
    file_content keys[ROLE_COUNT] = {0};
    file_content certificates[ROLE_COUNT] = {0};
    size_t key_count = 0;
    size_t certificate_count = 0;
    for (size_t i = 0; i < ROLE_COUNT; i++) {
        const credential *each = &self->credentials[i];
        if (each->key_path && each->has_unsaved_key)
            keys[key_count++] = (file_content){each->key_path, buffer_bytes(&each->key_pem)};
        if (each->certificate_path && each->has_unsaved_certificate)
            certificates[certificate_count++] =
                (file_content){each->certificate_path, buffer_bytes(&each->certificate_pem)};
    }
    lw_error *err = file_replace_all(keys, key_count, S_IRUSR | S_IWUSR);
    if (!err)
        err = file_replace_all(certificates, certificate_count, S_IRUSR | S_IWUSR);
    for (size_t i = 0; i < ROLE_COUNT && !err; i++) {
        credential *each = &self->credentials[i];
        *changed |= each->has_unsaved_certificate;
        each->has_unsaved_key = false;
        each->has_unsaved_certificate = false;
    }
    return err;
}

lw_error *pki_renew(bool *changed, pki *self, int64_t now_unix_us) {
    int64_t now = now_unix_us / MICROSECONDS_PER_SECOND;
    *changed = false;
    for (size_t i = 0; i < ROLE_COUNT; i++) {
        credential *each = &self->credentials[i];
        if (!is_due(each, now))
            continue;
        lw_error *err = each->key ? NULL : make_key(each);
        if (!err)
            err = issue(self, each, now);
        if (err)
            return err;
    }
    return save(changed, self);
}

static lw_error *gather_hosts(pki *self, const char *const *hosts) {
    char own_name[HOST_NAME_MAX + 1] = "";
    (void)gethostname(own_name, sizeof own_name - 1);
    self->hosts = GENERAL_NAMES_new();
    for (const char *const *host = TEXT_LIST(
             "localhost", "127.0.0.1", "::1", own_name, "kubernetes", "kubernetes.default",
             "kubernetes.default.svc", "kubernetes.default.svc.cluster.local");
         *host; host++)
        (void)certificate_hosts_add(self->hosts, *host); /* a machine's name need not be valid */

    for (; hosts && *hosts; hosts++) {
        if (**hosts && !certificate_hosts_add(self->hosts, *hosts))
            return lw_error_new(LW_ERROR_BAD_INPUT,
                                "\"%s\" is neither a host name nor an IP address", *hosts);
    }
    return NULL;
}

lw_error *pki_open(pki **out, const char *folder, const char *const *hosts, int64_t now_unix_us) {
    return pki_open_shared(out, folder, folder, hosts, now_unix_us);
}

lw_error *pki_open_shared(pki **out, const char *folder, const char *authority_folder,
                          const char *const *hosts, int64_t now_unix_us) {
    pki *self = ALLOC(pki);
    for (size_t i = 0; i < ROLE_COUNT; i++)
        self->credentials[i].role = &roles[i];
    lw_error *err = gather_hosts(self, hosts);
    if (!err && authority_folder)
        err = load(self, folder, authority_folder);
    if (!err) {
        bool changed = false;
        forget_if_outdated(self, &self->credentials[SERVER]);
        forget_if_outdated(self, &self->credentials[ADMINISTRATOR]);
        err = pki_renew(&changed, self, now_unix_us);
    }
    if (err)
        pki_close(self);
    else
        *out = self;
    return err;
}

tls_identity pki_identity(pki *self) {
    return (tls_identity){
        .certificate = buffer_bytes(&self->credentials[SERVER].certificate_pem),
        .key = buffer_bytes(&self->credentials[SERVER].key_pem),
        .client_authorities = buffer_bytes(&self->credentials[AUTHORITY].certificate_pem),
    };
}

lw_error *pki_write_kubeconfig(pki *self, const char *path, const char *server_url) {
    const kubeconfig_parts parts = {
        .server_url = server_url,
        .authority = buffer_bytes(&self->credentials[AUTHORITY].certificate_pem),
        .certificate = buffer_bytes(&self->credentials[ADMINISTRATOR].certificate_pem),
        .key = buffer_bytes(&self->credentials[ADMINISTRATOR].key_pem),
    };
    arena scratch = {0};
    lw_error *err =
        file_replace(path, bytes_of(kubeconfig_compose(&scratch, &parts)), S_IRUSR | S_IWUSR);
    arena_free(&scratch);
    return err;
}

void pki_close(pki *self) {
    if (!self)
        return;
    for (size_t i = 0; i < ROLE_COUNT; i++) {
        credential *each = &self->credentials[i];
        EVP_PKEY_free(each->key);
        X509_free(each->certificate);
        buffer_free(&each->key_pem);
        buffer_free(&each->certificate_pem);
    }
    GENERAL_NAMES_free(self->hosts);
    arena_free(&self->paths);
    alloc_free(self);
}
