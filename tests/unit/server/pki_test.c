#include "check.h"

#include "auth/pem.h"
#include "auth/pki.h"
#include "clock.h"
#include "file.h"

#include <openssl/x509v3.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define DAY (MICROSECONDS_PER_SECOND * 24 * 60 * 60)
#define START (20000 * DAY)
#define FILES TEXT_LIST("ca.key", "ca.crt", "server.key", "server.crt", "admin.key", "admin.crt")

static arena memory;
static char *folder;

static const char *path_of(const char *name) {
    return arena_printf(&memory, "%s/%s", folder, name);
}

static int make_folder(void **state) {
    (void)state;
    const char *temporary = getenv("TMPDIR");
    folder = mkdtemp(arena_printf(&memory, "%s/pki-XXXXXX", temporary ? temporary : "/tmp"));
    return folder == NULL;
}

static int remove_folder(void **state) {
    (void)state;
    for (const char *const *name = FILES; *name; name++)
        unlink(path_of(*name));
    int result = rmdir(folder);
    arena_free(&memory);
    return result;
}

static const char *content_of(const char *name) {
    buffer content = {0};
    assert_ok(file_read(&content, path_of(name), SIZE_MAX));
    const char *copy = arena_string(&memory, buffer_text(&content));
    buffer_free(&content);
    return copy;
}

static void open_and_close(const char *const *hosts, int64_t now) {
    pki *self = NULL;
    assert_ok(pki_open(&self, folder, hosts, now));
    pki_close(self);
}

/* As a server for `host`, or as a client if that is NULL. */
static bool is_trusted(const char *certificate, const char *authority, const char *host,
                       int64_t now) {
    certificate_list *leaf = pem_read_certificates(bytes_of(certificate));
    certificate_list *roots = pem_read_certificates(bytes_of(authority));
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    assert_true(X509_STORE_CTX_init(check, NULL, sk_X509_value(leaf, 0), NULL));
    X509_STORE_CTX_set0_trusted_stack(check, roots);
    X509_STORE_CTX_set_flags(check, X509_V_FLAG_X509_STRICT);
    X509_STORE_CTX_set_time(check, 0, now / MICROSECONDS_PER_SECOND);
    X509_STORE_CTX_set_purpose(check, host ? X509_PURPOSE_SSL_SERVER : X509_PURPOSE_SSL_CLIENT);
    X509_VERIFY_PARAM *wanted = X509_STORE_CTX_get0_param(check);
    if (host && !X509_VERIFY_PARAM_set1_ip_asc(wanted, host))
        X509_VERIFY_PARAM_set1_host(wanted, host, 0);
    bool is_good = X509_verify_cert(check) == 1;
    X509_STORE_CTX_free(check);
    sk_X509_pop_free(leaf, X509_free);
    sk_X509_pop_free(roots, X509_free);
    return is_good;
}

static bool serves(const char *host, int64_t now) {
    return is_trusted(content_of("server.crt"), content_of("ca.crt"), host, now);
}

TEST(the_serving_certificate_follows_the_hosts) {
    open_and_close(TEXT_LIST("api.example.com", "192.0.2.1"), START);
    for (const char *const *host = TEXT_LIST("localhost", "127.0.0.1", "::1", "192.0.2.1",
                                             "kubernetes.default.svc", "api.example.com");
         *host; host++)
        assert_true(serves(*host, START));
    const char *serving = content_of("server.crt");
    const char *administrator = content_of("admin.crt");

    open_and_close(TEXT_LIST("192.0.2.1", "localhost", "api.example.com"), START + DAY);
    assert_string_equal(content_of("server.crt"), serving);

    open_and_close(TEXT_LIST("other.example.com", "192.0.2.1"), START + DAY);
    assert_true(serves("other.example.com", START + DAY));
    assert_false(serves("api.example.com", START + DAY));
    assert_string_equal(content_of("admin.crt"), administrator);

    pki *self = NULL;
    assert_error(pki_open(&self, NULL, TEXT_LIST("a,DNS:b"), START), LW_ERROR_BAD_INPUT, "a,DNS:b");
}

TEST(a_renewal_without_descriptors_changes_nothing_and_is_made_up_for) {
    const int64_t later = START + (DAY * 365 * 20);
    pki *self = NULL;
    assert_ok(pki_open(&self, folder, NULL, START));
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    bool changed = false;
    lw_error *err = pki_renew(&changed, self, later);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_error(err, LW_ERROR_SYSTEM, "Too many open files");
    assert_false(changed);
    assert_true(serves("localhost", START));

    assert_ok(pki_renew(&changed, self, later));
    assert_true(serves("localhost", later));
    pki_close(self);
}

TEST(nothing_expires_in_twenty_years) {
    pki *self = NULL;
    assert_ok(pki_open(&self, folder, NULL, START));
    const char *first_authority = content_of("ca.crt");
    int changes = 0;
    for (int64_t now = START; now < START + DAY * 365 * 20; now += 90 * DAY) {
        const char *former_administrator = content_of("admin.crt");
        bool changed = false;
        assert_ok(pki_renew(&changed, self, now));
        changes += changed;
        tls_identity identity = pki_identity(self);
        assert_true(bytes_equal(identity.certificate, bytes_of(content_of("server.crt"))));
        assert_true(serves("localhost", now + 100 * DAY));
        assert_true(is_trusted(former_administrator, content_of("ca.crt"), NULL, now));
        if (now < START + DAY * 365 * 10)
            assert_true(is_trusted(content_of("server.crt"), first_authority, "localhost", now));
    }
    assert_in_range(changes, 20, 35);
    pki_close(self);
}

TEST(a_long_sleep_or_a_wrong_clock_is_mended_at_the_start) {
    open_and_close(NULL, START);
    open_and_close(NULL, START + 5000 * DAY);
    assert_true(serves("localhost", START + 5000 * DAY));
    open_and_close(NULL, START);
    assert_true(serves("localhost", START));
}

TEST(a_start_that_was_cut_short_is_completed) {
    for (const char *const *first_missing = FILES; *first_missing; first_missing++) {
        open_and_close(NULL, START);
        for (const char *const *name = first_missing; *name; name++)
            assert_int_equal(unlink(path_of(*name)), 0);
        open_and_close(NULL, START);
        assert_true(serves("localhost", START));
    }
    struct stat about;
    assert_int_equal(stat(path_of("ca.key"), &about), 0);
    assert_int_equal(about.st_mode & ALLPERMS, 0600);
}

TEST(a_new_authority_signs_everything_anew) {
    open_and_close(NULL, START);
    unlink(path_of("ca.key"));
    pki *self = NULL;
    assert_error(pki_open(&self, folder, NULL, START), LW_ERROR_BAD_INPUT, "lost the key");
    unlink(path_of("ca.crt"));
    open_and_close(NULL, START);
    assert_true(serves("localhost", START));
    assert_true(is_trusted(content_of("admin.crt"), content_of("ca.crt"), NULL, START));
}

TEST(a_damaged_file_is_refused_by_name) {
    open_and_close(NULL, START);
    pki *self = NULL;
    for (const char *const *name = FILES; *name; name++) {
        bytes whole = bytes_of(content_of(*name));
        assert_ok(file_replace(path_of(*name), (bytes){whole.data, whole.length / 2}, 0600));
        assert_error(pki_open(&self, folder, NULL, START), LW_ERROR_BAD_INPUT, *name);
        assert_ok(file_replace(path_of(*name), whole, 0600));
    }
    assert_ok(file_replace(path_of("server.key"), bytes_of(content_of("admin.key")), 0600));
    assert_error(pki_open(&self, folder, NULL, START), LW_ERROR_BAD_INPUT, "does not belong");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(the_serving_certificate_follows_the_hosts),
        IN_FOLDER(a_renewal_without_descriptors_changes_nothing_and_is_made_up_for),
        IN_FOLDER(nothing_expires_in_twenty_years),
        IN_FOLDER(a_long_sleep_or_a_wrong_clock_is_mended_at_the_start),
        IN_FOLDER(a_start_that_was_cut_short_is_completed),
        IN_FOLDER(a_new_authority_signs_everything_anew),
        IN_FOLDER(a_damaged_file_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
