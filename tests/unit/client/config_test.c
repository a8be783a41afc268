#include "check.h"

#include "alloc.h"
#include "config/credentials.h"
#include "context.h"
#include "file.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONTEXT "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
#define CLUSTER(fields) "clusters: [{name: c, cluster: {server: 'https://a.test', " fields "}}]\n"
#define USER(fields) "users: [{name: u, user: {" fields "}}]\n"

static char folder[] = "/tmp/listwatch-config-XXXXXX";
static config loaded;

static int enter_folder(void **state) {
    (void)state;
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static int remove_folder(void **state) {
    (void)state;
    config_free(&loaded);
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static int clear_environment(void **state) {
    (void)state;
    return clearenv() || setenv("HOME", folder, 1);
}

static void write_file(const char *path, const char *text) {
    assert_ok(file_replace(path, bytes_of(text), 0600));
}

static lw_error *load(lw_client_options options) {
    config_free(&loaded);
    loaded = (config){0};
    return config_load(&loaded, &options, folder);
}

static lw_error *load_text(const char *text) {
    return load((lw_client_options){.kubeconfig_text = text});
}

TEST(the_first_file_to_define_a_name_wins_and_paths_are_relative_to_it) {
    mkdir("deep", 0700);
    write_file("first",
               "contexts: [{name: c, context: {cluster: c, user: u, namespace: team}}]\n" CLUSTER(
                   "tls-server-name: b.test"));
    write_file("deep/second",
               CONTEXT USER("tokenFile: token") "clusters: [{name: c, cluster: {server: "
                                                "'https://no.test', certificate-authority: x}}]");
    write_file("third", "current-context: other\n");
    setenv("KUBECONFIG", "missing:first::deep/second:first:third", 1);

    assert_ok(load((lw_client_options){0}));
    assert_string_equal(loaded.url, "https://a.test");
    assert_string_equal(loaded.tls_server_name, "b.test");
    assert_string_equal(loaded.namespace_name, "team");
    assert_null(loaded.sources[SOURCE_AUTHORITY].path);
    assert_true(*loaded.sources[SOURCE_TOKEN].path == '/');
    assert_true(text_ends_with(loaded.sources[SOURCE_TOKEN].path, "/deep/token"));

    assert_error(load((lw_client_options){.context = "x"}), LW_ERROR_BAD_INPUT, "no context \"x\"");
    assert_error(load((lw_client_options){.kubeconfig = "missing"}), LW_ERROR_SYSTEM, "missing");
    assert_error(load((lw_client_options){.kubeconfig = "first"}), LW_ERROR_BAD_INPUT,
                 "no current-context");
}

TEST(a_pod_is_the_last_resort) {
    assert_error(load((lw_client_options){0}), LW_ERROR_BAD_INPUT, "no cluster is configured");
    setenv("KUBERNETES_SERVICE_HOST", "2001:db8::1", 1);
    setenv("KUBERNETES_SERVICE_PORT", "443", 1);
    write_file("namespace", "team\n");
    write_file("ca.crt", "");
    assert_ok(load((lw_client_options){0}));
    assert_string_equal(loaded.url, "https://[2001:db8::1]:443");
    assert_string_equal(loaded.tls_server_name, "2001:db8::1");
    assert_string_equal(loaded.namespace_name, "team");
    assert_true(text_ends_with(loaded.sources[SOURCE_AUTHORITY].path, "/ca.crt"));
    assert_true(text_ends_with(loaded.sources[SOURCE_TOKEN].path, "/token"));

    mkdir(".kube", 0700);
    write_file(".kube/config", CONTEXT CLUSTER("") USER(""));
    assert_ok(load((lw_client_options){0}));
    assert_string_equal(loaded.url, "https://a.test");
    assert_string_equal(loaded.namespace_name, "default");
}

TEST(another_server_keeps_the_credentials) {
    lw_client_options options = {
        .kubeconfig_text = CONTEXT CLUSTER("") USER("token: secret"),
        .server = "https://b.test:6443",
    };
    assert_ok(load(options));
    assert_string_equal(loaded.url, "https://b.test:6443");
    assert_string_equal(loaded.tls_server_name, "b.test");
    assert_true(bytes_equal(loaded.sources[SOURCE_TOKEN].data, bytes_of("secret")));

    options.kubeconfig_text = NULL;
    setenv("KUBECONFIG", "absent", 1);
    setenv("KUBERNETES_SERVICE_HOST", "a.test", 1);
    setenv("KUBERNETES_SERVICE_PORT", "443", 1);
    assert_ok(load(options));
    assert_string_equal(loaded.url, "https://b.test:6443");
    options.server = "http://b.test";
    assert_error(load(options), LW_ERROR_BAD_INPUT, "only to an https:// server");
}

TEST(a_password_in_the_url_is_used_but_not_shown) {
    assert_ok(load_text(CONTEXT CLUSTER("server: 'https://a:b@a.test/'") USER("token: c")));
    assert_string_equal(loaded.url, "https://a.test");
    assert_string_equal(loaded.basic_authorization, "Basic YTpi");
    assert_int_equal(loaded.sources[SOURCE_TOKEN].data.length, 0);
}

TEST(faults_are_named) {
    static const char *const cases[][2] = {
        {"- a", "must be an object"},
        {"kind: Pod", "must be Config"},
        {"clusters: {a: b}", "clusters must be an array"},
        {"users: [{name: a}, {name: a}]", "two users named \"a\""},
        {CONTEXT USER(""), "no cluster \"c\""},
        {CONTEXT CLUSTER(""), "no user \"u\""},
        {CONTEXT CLUSTER("") USER("token: 123"), "user \"u\": token must be a string"},
        {CONTEXT CLUSTER("") USER("token: a, username: b"), "not both"},
        {CONTEXT CLUSTER("") USER("client-certificate: a"), "needs client-key"},
        {CONTEXT CLUSTER("") USER("auth-provider: {name: gcp}"), "\"gcp\" is not supported"},
        {CONTEXT CLUSTER("") USER("as-groups: [a]"), "need \"as\""},
        {CONTEXT CLUSTER("") USER("exec: {command: a, apiVersion: v1}"), "apiVersion"},
        {CONTEXT CLUSTER("") USER("exec: {command: a, args: [1]}"), "args"},
        {CONTEXT CLUSTER("insecure-skip-tls-verify: 'false'") USER(""), "must be a boolean"},
        {CONTEXT CLUSTER("insecure-skip-tls-verify: yes, certificate-authority: a") USER(""),
         "not both"},
        {CONTEXT CLUSTER("certificate-authority-data: '!'") USER(""), "not base64"},
        {CONTEXT CLUSTER("proxy-url: 'https://p.test'") USER(""),
         "https proxies are not supported"},
        {CONTEXT CLUSTER("server: 'ftp://a.test'") USER(""), "scheme"},
        {CONTEXT CLUSTER("server: 'https://a.test:99999'") USER(""), "port"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(load_text(cases[i][0]), LW_ERROR_BAD_INPUT, cases[i][1]);
}

TEST(no_proxy_is_read_as_go_reads_it) {
    static const struct {
        const char *server;
        const char *exempt;
        bool is_direct;
    } cases[] = {
        {"https://a.test", "", false},
        {"http://a.test", "", true},
        {"https://localhost", "", true},
        {"https://127.9.9.9", "", true},
        {"https://[::1]", "", true},
        {"https://a.test", "*", true},
        {"https://a.test", "b.test, A.TEST", true},
        {"https://x.a.test", "a.test", true},
        {"https://xa.test", "a.test", false},
        {"https://a.test", ".a.test", false},
        {"https://x.a.test", "*.a.test", true},
        {"https://a.test", "a.test:443", true},
        {"https://a.test:6443", "a.test:443", false},
        {"https://192.0.2.130", "192.0.2.128/25", true},
        {"https://192.0.2.127", "192.0.2.128/25", false},
        {"https://192.0.2.1", "2.1", false},
        {"https://[2001:db8::1]", "2001:DB8:0::1", true},
        {"https://[2001:db8::1]", "[2001:db8::1]:443", true},
        {"https://[2001:db8::1]", "0.0.0.0/0", false},
    };
    setenv("HTTPS_PROXY", "proxy.test:3128", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        config probe = {0};
        setenv("no_proxy", cases[i].exempt, 1);
        assert_ok(config_set_server(&probe, cases[i].server, NULL));
        if ((probe.proxy.scheme == NULL) != cases[i].is_direct)
            fail_msg("%s with NO_PROXY=%s", cases[i].server, cases[i].exempt);
        config_free(&probe);
    }
}

static void ignore_tls(SSL_CTX *settings, void *argument) {
    (void)settings;
    (void)argument;
}

static void check_authorization(credentials *source, const char *expected) {
    arena scratch = {0};
    const char *authorization = NULL;
    credentials_stamp stamp;
    assert_ok(credentials_get(&authorization, &stamp, &scratch, NULL, source));
    assert_string_equal(authorization, expected);
    arena_free(&scratch);
}

TEST(a_token_file_is_read_again_and_outlasts_its_absence) {
    credentials *source = NULL;
    virtual_clock_enable(true);
    assert_ok(
        load_text(CONTEXT CLUSTER("insecure-skip-tls-verify: true") USER("tokenFile: rotating")));
    assert_error(credentials_new(&source, &loaded, ignore_tls, NULL), LW_ERROR_SYSTEM, "rotating");
    write_file("rotating", "one\r\n");
    assert_ok(credentials_new(&source, &loaded, ignore_tls, NULL));

    write_file("rotating", "two");
    check_authorization(source, "Bearer one");
    virtual_clock_advance(10 * 1000);
    check_authorization(source, "Bearer two");
    unlink("rotating");
    virtual_clock_advance(10 * 1000);
    check_authorization(source, "Bearer two");
    credentials_free(source);
    virtual_clock_enable(false);
}

TEST(each_allocation_may_fail) {
    static const char text[] =
        CONTEXT CLUSTER("proxy-url: 'http://a:b@p.test', certificate-authority-data: aGk=")
            USER("username: a, password: b, as: c, as-user-extra: {d: [e]}");
    for (long successes = 0, left = -1; left < 0; successes++) {
        alloc_fail_after(successes);
        lw_error *err = load_text(text);
        left = alloc_fail_after(-1);
        assert_string_equal(lw_error_reason(err), left < 0 ? LW_ERROR_OUT_OF_MEMORY : "");
        lw_error_free(err);
    }
    assert_string_equal(loaded.basic_authorization, "Basic YTpi");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_first_file_to_define_a_name_wins_and_paths_are_relative_to_it,
                               clear_environment),
        cmocka_unit_test_setup(a_pod_is_the_last_resort, clear_environment),
        cmocka_unit_test_setup(another_server_keeps_the_credentials, clear_environment),
        cmocka_unit_test_setup(a_password_in_the_url_is_used_but_not_shown, clear_environment),
        cmocka_unit_test_setup(faults_are_named, clear_environment),
        cmocka_unit_test_setup(no_proxy_is_read_as_go_reads_it, clear_environment),
        cmocka_unit_test_setup(a_token_file_is_read_again_and_outlasts_its_absence,
                               clear_environment),
        cmocka_unit_test_setup(each_allocation_may_fail, clear_environment),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
