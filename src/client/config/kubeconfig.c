/* The kubeconfig format. Like kubectl, it passes over fields that it does not know and refuses a
 * known one of the wrong type. */
#include "config/config.h"

#include "base64.h"
#include "errors.h"
#include "yaml/yaml.h"

#define EXEC_GROUP "client.authentication.k8s.io"

#define bad_input(...) lw_error_new(LW_ERROR_BAD_INPUT, __VA_ARGS__)

static lw_error *check_type(const json *value, const char *name, json_type type) {
    if (json_is_absent(value) || value->type == type)
        return NULL;
    bool needs_quotes = type == JSON_STRING && value->type < JSON_STRING;
    return bad_input("%s must be %s, not %s%s", name, json_type_name(&(json){.type = type}),
                     json_type_name(value), needs_quotes ? " (put it in quotes)" : "");
}

static lw_error *check_fields(const json *object, json_type type, const char *const *names) {
    lw_error *err = NULL;
    for (; *names && !err; names++)
        err = check_type(json_get(object, *names), *names, type);
    return err;
}

static lw_error *check_list(const json *list, const char *name, json_type item_type) {
    lw_error *err = check_type(list, name, JSON_ARRAY);
    for (size_t i = 0; !err && i < json_count(list); i++)
        err = lw_error_wrap(check_type(json_item(list, i), "an item", item_type), "%s", name);
    return err;
}

/* Merging. */

static lw_error *merge_section(json *merged, const json *document, const char *plural,
                               const char *singular, const json *origin) {
    lw_error *err = check_list(json_get(document, plural), plural, JSON_OBJECT);
    if (err)
        return err;
    json *section = json_ensure_object(merged, plural);
    JSON_EACH_ITEM(item, json_get(document, plural)) {
        err = check_type(json_get(item, "name"), "name", JSON_STRING);
        if (!err)
            err = check_type(json_get(item, singular), singular, JSON_OBJECT);
        if (err)
            return lw_error_wrap(err, "%s[%zu]", plural, item_index);

        const char *name = json_text_at(item, "name");
        const json *earlier = json_get(section, name);
        if (json_get(earlier, "origin") == origin)
            return bad_input("there are two %s named \"%s\"", plural, name);
        if (!earlier)
            json_set(section, name,
                     json_build(merged->arena, "{origin: %j, value: %j}", origin,
                                json_get(item, singular)));
    }
    return NULL;
}

static lw_error *check_document(const json *document) {
    lw_error *err = check_type(document, "a kubeconfig", JSON_OBJECT);
    if (!err)
        err =
            check_fields(document, JSON_STRING, TEXT_LIST("apiVersion", "kind", "current-context"));
    if (!err && !text_is_one_of(json_text_at(document, "kind"), TEXT_LIST("", "Config")))
        err = bad_input("the kind must be Config, not %s", json_text_at(document, "kind"));
    if (!err && !text_is_one_of(json_text_at(document, "apiVersion"), TEXT_LIST("", "v1")))
        err = bad_input("the apiVersion must be v1, not %s", json_text_at(document, "apiVersion"));
    return err;
}

lw_error *kubeconfig_merge(json *merged, bytes text, const char *file, const char *folder) {
    static const char *const sections[][2] = {
        {"clusters", "cluster"}, {"users", "user"}, {"contexts", "context"}};
    const json *origin = json_build(merged->arena, "{file: %s, folder: %s}", file, folder);
    json *document = NULL;
    lw_error *err = origin ? yaml_parse(&document, merged->arena, text) : error_out_of_memory();
    if (!err)
        err = check_document(document);
    for (size_t i = 0; i < COUNT_OF(sections) && !err; i++)
        err = merge_section(merged, document, sections[i][0], sections[i][1], origin);
    if (!*json_text_at(merged, "current-context"))
        json_set(merged, "current-context", json_get(document, "current-context"));
    return err;
}

/* Reading one entry. */

static const char *resolve_path(config *self, const json *entry, const char *path) {
    if (!*path || *path == '/')
        return *path ? path : NULL;
    return arena_printf(&self->arena, "%s/%s", json_text_at(entry, "origin.folder"), path);
}

static lw_error *read_source(config *self, source_name name, const json *entry,
                             const char *path_field, const char *data_field) {
    const json *value = json_get(entry, "value");
    lw_error *err = check_fields(value, JSON_STRING, TEXT_LIST(path_field, data_field));
    if (err)
        return err;
    config_source *source = &self->sources[name];
    source->path = resolve_path(self, entry, json_text_at(value, path_field));
    const char *encoded = json_text_at(value, data_field);
    if (source->path && *encoded)
        return bad_input("give %s or %s, not both", path_field, data_field);

    buffer data = {0};
    if (!base64_decode(&data, bytes_of(encoded), BASE64_PADDED))
        err = bad_input("%s is not base64", data_field);
    self->arena.failed |= data.failed;
    source->data = (bytes){arena_copy(&self->arena, data.data, data.length), data.length};
    buffer_free(&data);
    return err;
}

static bool is_given(const config *self, source_name name) {
    return self->sources[name].path || self->sources[name].data.length > 0;
}

static const json *describe_for_plugin(arena *arena, const json *cluster) {
    json *description = json_clone(arena, cluster);
    json_remove(description, "certificate-authority");
    JSON_EACH_ITEM(extension, json_remove(description, "extensions")) {
        if (text_equal(json_text_at(extension, "name"), EXEC_GROUP "/exec"))
            json_set(description, "config", json_get(extension, "extension"));
    }
    return description;
}

static lw_error *read_cluster(config *self, const json *entry) {
    const json *cluster = json_get(entry, "value");
    lw_error *err =
        check_fields(cluster, JSON_STRING, TEXT_LIST("server", "tls-server-name", "proxy-url"));
    if (!err)
        err = check_fields(cluster, JSON_BOOLEAN, TEXT_LIST("insecure-skip-tls-verify"));
    if (!err && !*json_text_at(cluster, "server"))
        err = bad_input("it has no server");
    if (!err)
        err = config_set_server(self, json_text_at(cluster, "server"),
                                json_text_at(cluster, "proxy-url"));
    if (err || !endpoint_uses_tls(&self->server))
        return err;

    if (*json_text_at(cluster, "tls-server-name"))
        self->tls_server_name = json_text_at(cluster, "tls-server-name");
    self->skips_verification = json_true_at(cluster, "insecure-skip-tls-verify");
    self->exec_cluster = describe_for_plugin(&self->arena, cluster);
    err = read_source(self, SOURCE_AUTHORITY, entry, "certificate-authority",
                      "certificate-authority-data");
    if (!err && self->skips_verification && is_given(self, SOURCE_AUTHORITY))
        err = bad_input("give a certificate authority or insecure-skip-tls-verify, not both");
    return err;
}

static lw_error *check_exec(const json *exec) {
    const char *version = json_text_at(exec, "apiVersion");
    const char *mode = json_text_at(exec, "interactiveMode");
    lw_error *err = check_fields(
        exec, JSON_STRING, TEXT_LIST("command", "apiVersion", "installHint", "interactiveMode"));
    if (!err)
        err = check_fields(exec, JSON_BOOLEAN, TEXT_LIST("provideClusterInfo"));
    if (!err)
        err = check_list(json_get(exec, "args"), "args", JSON_STRING);
    if (!err)
        err = check_list(json_get(exec, "env"), "env", JSON_OBJECT);
    JSON_EACH_ITEM(variable, json_get(exec, "env")) {
        if (!err)
            err = lw_error_wrap(check_fields(variable, JSON_STRING, TEXT_LIST("name", "value")),
                                "env");
        if (!err && !*json_text_at(variable, "name"))
            err = bad_input("a variable in env has no name");
    }
    if (err)
        return err;

    if (!*json_text_at(exec, "command"))
        return bad_input("it has no command");
    if (!text_is_one_of(version, TEXT_LIST(EXEC_GROUP "/v1", EXEC_GROUP "/v1beta1")))
        return bad_input("the apiVersion must be " EXEC_GROUP "/v1 or v1beta1, not \"%s\"",
                         version);
    if (!text_is_one_of(mode, TEXT_LIST("Never", "IfAvailable", "Always")) &&
        (*mode || text_ends_with(version, "/v1")))
        return bad_input("interactiveMode must be Never, IfAvailable or Always");
    return NULL;
}

static lw_error *read_exec(config *self, const json *entry) {
    json *exec = json_at(entry, "value.exec");
    if (json_is_absent(exec))
        return NULL;
    lw_error *err = check_type(exec, "exec", JSON_OBJECT);
    if (err || (err = lw_error_wrap(check_exec(exec), "exec")))
        return err;

    const char *command = json_text_at(exec, "command");
    if (strchr(command, '/'))
        json_set_text(exec, "command", resolve_path(self, entry, command));
    /* As for kubectl, credentials that are spelled out win. */
    if (!is_given(self, SOURCE_TOKEN) && !is_given(self, SOURCE_CERTIFICATE) &&
        !self->basic_authorization)
        self->exec = exec;
    return NULL;
}

static void add_header(json *headers, const char *name, json *value) {
    if (name && headers && json_is(value, JSON_STRING)) {
        json_append(headers, json_new_text(headers->arena, name));
        json_append(headers, value);
    }
}

static const char *extra_header_name(arena *arena, const char *key) {
    buffer name = {0};
    buffer_append_text(&name, "impersonate-extra-");
    url_encode(&name, key);
    arena->failed |= name.failed;
    const char *copy = arena_string(arena, buffer_text(&name));
    buffer_free(&name);
    return copy;
}

static lw_error *read_impersonation(config *self, const json *user) {
    json *headers = json_new_array(&self->arena);
    self->impersonation = headers;
    lw_error *err = check_list(json_get(user, "as-groups"), "as-groups", JSON_STRING);
    if (!err)
        err = check_fields(user, JSON_OBJECT, TEXT_LIST("as-user-extra"));

    if (*json_text_at(user, "as-uid"))
        add_header(headers, "impersonate-uid", json_get(user, "as-uid"));
    JSON_EACH_ITEM(group, json_get(user, "as-groups"))
        add_header(headers, "impersonate-group", group);
    JSON_EACH_MEMBER(extra, json_get(user, "as-user-extra")) {
        if (!err)
            err = check_list(extra->value, extra->key, JSON_STRING);
        JSON_EACH_ITEM(value, extra->value)
            add_header(headers, extra_header_name(&self->arena, extra->key), value);
    }
    if (*json_text_at(user, "as"))
        add_header(headers, "impersonate-user", json_get(user, "as"));
    else if (!err && json_count(headers) > 0)
        err = bad_input("as-uid, as-groups and as-user-extra need \"as\"");
    return err;
}

static lw_error *read_credentials(config *self, const json *entry) {
    const json *user = json_get(entry, "value");
    if (json_has(user, "auth-provider"))
        return bad_input("the auth-provider \"%s\" is not supported: use an exec plugin",
                         json_text_at(user, "auth-provider.name"));
    lw_error *err = read_source(self, SOURCE_CERTIFICATE, entry, "client-certificate",
                                "client-certificate-data");
    if (!err && is_given(self, SOURCE_CERTIFICATE))
        err = read_source(self, SOURCE_KEY, entry, "client-key", "client-key-data");
    if (err)
        return err;
    if (is_given(self, SOURCE_CERTIFICATE) && !is_given(self, SOURCE_KEY))
        return bad_input("a client certificate needs client-key or client-key-data");

    self->sources[SOURCE_TOKEN].data = bytes_of(json_text_at(user, "token"));
    self->sources[SOURCE_TOKEN].path = resolve_path(self, entry, json_text_at(user, "tokenFile"));
    if (*json_text_at(user, "username"))
        self->basic_authorization = basic_authorization(
            &self->arena, json_text_at(user, "username"), json_text_at(user, "password"));
    if (self->basic_authorization && is_given(self, SOURCE_TOKEN))
        return bad_input("give a token or a username, not both");
    return read_exec(self, entry);
}

static lw_error *read_user(config *self, const json *entry) {
    const json *user = json_get(entry, "value");
    lw_error *err = check_fields(
        user, JSON_STRING, TEXT_LIST("token", "tokenFile", "username", "password", "as", "as-uid"));
    if (!err)
        err = read_impersonation(self, user);
    /* As for kubectl, no secret travels without TLS. */
    return err || !endpoint_uses_tls(&self->server) ? err : read_credentials(self, entry);
}

/* As in Go, it goes before any other secret. */
static void use_user_of_url(config *self) {
    self->basic_authorization =
        basic_authorization(&self->arena, self->server.user, self->server.password);
    self->sources[SOURCE_TOKEN] = (config_source){0};
    self->exec = NULL;
}

static lw_error *in_entry(lw_error *err, const json *entry, const char *what, const char *name) {
    return lw_error_wrap(err, "%s: %s \"%s\"", json_text_at(entry, "origin.file"), what, name);
}

lw_error *kubeconfig_select(config *out, const json *merged, const char *context_name) {
    const json *entry = json_get(json_get(merged, "contexts"), context_name);
    const json *context = json_get(entry, "value");
    const char *cluster_name = json_text_at(context, "cluster");
    const char *user_name = json_text_at(context, "user");
    const json *cluster = json_get(json_get(merged, "clusters"), cluster_name);
    const json *user = json_get(json_get(merged, "users"), user_name);
    out->namespace_name = json_text_at(context, "namespace");

    lw_error *err = check_fields(context, JSON_STRING, TEXT_LIST("cluster", "user", "namespace"));
    if (!err && !cluster)
        err = bad_input("there is no cluster \"%s\"", cluster_name);
    if (err)
        return in_entry(err, entry, "context", context_name);

    err = in_entry(read_cluster(out, cluster), cluster, "cluster", cluster_name);
    if (!err && !user && *user_name && endpoint_uses_tls(&out->server))
        err = in_entry(bad_input("there is no user \"%s\"", user_name), entry, "context",
                       context_name);
    if (!err)
        err = in_entry(read_user(out, user), user, "user", user_name);
    if (!err && out->server.user)
        use_user_of_url(out);
    return err;
}
