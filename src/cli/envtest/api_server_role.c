/* The stand-in for kube-apiserver: its flags become those of a listwatch server. */
#include "envtest.h"

#include "../commands.h"
#include "../flags.h"
#include "../serve/local_cluster.h"
#include "../serve/supervise.h"
#include "auth/signer.h"
#include "file.h"
#include "log.h"
#include "net/http_status.h"
#include "units.h"

enum {
    ETCD_PATIENCE_MS = 5000,
    LARGEST_FLAGS_FILE = 64 * 1024,
    MOST_FLAGS = 64,
};

typedef struct given_flags {
    const char *etcd_servers;
    const char *bind_address;
    const char *secure_port;
    const char *certificate_folder;
    const char *certificate;
    const char *key;
    const char *client_authorities;
    const char *token_file;
    const char *token_issuer;
    const char *token_key;
    const char *service_networks;
    const char *event_lifetime;
} given_flags;

static int parse_given_flags(given_flags *out, int argc, char **argv) {
    *out = (given_flags){.bind_address = "127.0.0.1", .secure_port = "6443"};
    const foreign_flag flags[] = {
        {"etcd-servers", &out->etcd_servers},
        {"bind-address", &out->bind_address},
        {"secure-port", &out->secure_port},
        {"cert-dir", &out->certificate_folder},
        {"tls-cert-file", &out->certificate},
        {"tls-private-key-file", &out->key},
        {"client-ca-file", &out->client_authorities},
        {"token-auth-file", &out->token_file},
        {"service-account-issuer", &out->token_issuer},
        {"service-account-signing-key-file", &out->token_key},
        {"service-cluster-ip-range", &out->service_networks},
        {"event-ttl", &out->event_lifetime},
        {"service-account-key-file"}, /* the public half of the signing key */
        {"advertise-address"},
        {"allow-privileged", .agreeable = "true"},
        {"authorization-mode", .agreeable = "RBAC"},
        {"disable-admission-plugins", .agreeable = "ServiceAccount"},
        {"insecure-port", .agreeable = "0"},
        {0},
    };
    return foreign_flags_parse(flags, ENVTEST_API_SERVER, argc, argv);
}

/* Those that `listwatch envtest` left beside the link that we were started by. */
static int parse_own_flags(serve_options *out, arena *arena, const char *link) {
    const char *slash = strrchr(link, '/');
    const char *path =
        arena_printf(arena, "%.*s" ENVTEST_FLAGS_FILE, slash ? (int)(slash + 1 - link) : 0, link);
    buffer content = {0};
    lw_error *err =
        slash && file_exists(path) ? file_read(&content, path, LARGEST_FLAGS_FILE) : NULL;
    char *rest = arena_string(arena, buffer_text(&content));
    buffer_free(&content);
    if (err)
        return exit_status_of(err);

    char **words = arena_zeroed(arena, MOST_FLAGS + 1, sizeof *words);
    int count = 0;
    while (rest && count < MOST_FLAGS) {
        words[count] = strsep(&rest, "\r\n");
        count += *words[count] != '\0';
    }
    words[count] = NULL;
    return serve_options_parse(out, arena, "serve", count, words);
}

static lw_error *ask_for_folder(lw_object **out, arena *arena, const char *url) {
    const json *kubeconfig = json_build(arena,
                                        "{clusters: [{name: 'etcd', cluster: {server: %s}}], "
                                        "contexts: [{name: 'etcd', context: {cluster: 'etcd'}}], "
                                        "current-context: 'etcd'}",
                                        url);
    const lw_client_options options = {
        .size = sizeof options,
        .kubeconfig_text = json_to_text(arena, kubeconfig),
    };
    lw_client *client = NULL;
    lw_context *ctx = NULL;
    lw_response *response = NULL;
    lw_error *err = lw_client_new(&client, &options);
    if (!err)
        err = lw_context_with_timeout(&ctx, NULL, ETCD_PATIENCE_MS);
    if (!err)
        err = lw_rest(&response, ctx, client, "GET", ENVTEST_FOLDER_ROUTE, NULL);
    if (!err)
        err = lw_response_object(out, ctx, response);
    lw_response_free(response);
    lw_context_free(ctx);
    lw_client_free(client);
    return err;
}

static lw_error *find_store(server_options *server, arena *arena, const char *etcd_servers) {
    if (text_is_empty(etcd_servers))
        return lw_error_new(LW_ERROR_BAD_INPUT, "--etcd-servers is required");
    lw_object *answer = NULL;
    lw_error *err = ask_for_folder(&answer, arena, foreign_first_item(arena, etcd_servers));
    server->data_folder = arena_string(arena, lw_object_string(answer, "/folder", NULL));
    lw_object_unref(answer);
    if (lw_error_code(err) == HTTP_NOT_FOUND) { /* a real etcd */
        lw_error_free(err);
        server->etcd.urls = etcd_servers;
        err = etcd_check_options(&server->etcd);
    }
    return lw_error_wrap(err, "--etcd-servers");
}

static lw_error *take_credentials(server_options *server, arena *arena, const given_flags *given) {
    const char *folder = given->certificate_folder;
    if (!folder && !(given->certificate && given->key))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "--cert-dir, or --tls-cert-file with its key, is required");
    server->given_certificate_path =
        given->certificate ? given->certificate : arena_printf(arena, "%s/apiserver.crt", folder);
    server->given_key_path =
        given->key ? given->key : arena_printf(arena, "%s/apiserver.key", folder);
    server->given_authorities_path = given->client_authorities;
    server->token_path = given->token_file;
    server->token_issuer = given->token_issuer;

    if (given->token_key && signer_can_use(given->token_key))
        server->token_key_path = given->token_key;
    else if (given->token_key)
        log_warn("listwatch signs tokens with a key of its own, since that of "
                 "--service-account-signing-key-file is not on the curve P-256");
    return NULL;
}

static void take_service_network(server_options *server, arena *arena, const char *list) {
    for (char *rest = arena_string(arena, list); rest;) {
        const char *network = strsep(&rest, ",");
        if (!server->service_network && !strchr(network, ':'))
            server->service_network = network;
        else
            log_warn("listwatch gives Services addresses from one IPv4 network only",
                     LOG_TEXT("ignored", network));
    }
}

static lw_error *translate(server_options *server, arena *arena, const given_flags *given) {
    server->address = arena_printf(arena, strchr(given->bind_address, ':') ? "[%s]:%s" : "%s:%s",
                                   given->bind_address, given->secure_port);
    take_service_network(server, arena, given->service_networks);
    if (given->event_lifetime && !duration_parse(given->event_lifetime, &server->event_lifetime_ms))
        return lw_error_new(LW_ERROR_BAD_INPUT, "--event-ttl takes a duration such as 1h");
    lw_error *err = take_credentials(server, arena, given);
    return err ? err : find_store(server, arena, given->etcd_servers);
}

static lw_error *serve(serve_options *options, arena *arena, const given_flags *given) {
    supervise_hold_signals(); /* before any thread starts */
    local_cluster cluster;
    lw_error *err = translate(&options->server, arena, given);
    if (!err)
        err = local_cluster_start(&cluster, options);
    if (err)
        return err;
    supervise_await_stop();
    return local_cluster_stop(&cluster);
}

int envtest_act_as_api_server(int argc, char **argv) {
    arena strings = {0};
    serve_options options = {0};
    given_flags given;
    int status = parse_own_flags(&options, &strings, argv[0]);
    if (status == FLAGS_PARSED)
        status = parse_given_flags(&given, argc, argv);
    if (status == FLAGS_PARSED)
        status = exit_status_of(serve(&options, &strings, &given));
    arena_free(&strings);
    return status;
}
