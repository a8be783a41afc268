/* ConfigMaps and Secrets: maps of keys to data, which may be frozen. */
#include "base64.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"

#include <openssl/err.h>
#include <openssl/pem.h>

enum {
    MOST_DATA_BYTES = 1024 * 1024
};

#define DATA_PATH PATH_FIELD(NULL, "data")

static size_t decoded_size(const json *encoded) {
    const char *text = json_text(encoded);
    return strcspn(text, "=") * 3 / 4;
}

static size_t text_size(const json *value) {
    size_t size = value->length;
    for (const char *at = json_text(value); (at = strchr(at, '\xc0')); at++)
        size--; /* a NUL is held as two bytes */
    return size;
}

/* Returns the size of the values. */
static size_t check_entries(causes *found, const json *object, const char *field,
                            size_t (*size_of)(const json *value)) {
    size_t size = 0;
    JSON_EACH_MEMBER(entry, json_get(object, field)) {
        check_name(found, PATH_KEY(PATH_FIELD(NULL, field), entry->key), entry->key,
                   name_check_data_key);
        size += size_of(entry->value);
    }
    return size;
}

static void check_frozen(causes *found, const json *object, const json *old) {
    if (!json_true_at(old, "immutable"))
        return;
    EACH_TEXT(key, TEXT_LIST("immutable", "data", "binaryData")) {
        if (!json_equals(json_get(object, *key), json_get(old, *key)))
            cause_forbidden(found, PATH_FIELD(NULL, *key),
                            "field is immutable when `immutable` is set");
    }
}

static void validate_config_map(causes *found, operation *op, const json *map, const json *old) {
    (void)op;
    check_frozen(found, map, old);
    size_t size = check_entries(found, map, "data", text_size) +
                  check_entries(found, map, "binaryData", decoded_size);
    if (size > MOST_DATA_BYTES)
        cause_too_long(found, PATH_KEY(NULL, ""), MOST_DATA_BYTES);
    JSON_EACH_MEMBER(entry, json_get(map, "binaryData")) {
        if (json_get(json_get(map, "data"), entry->key))
            cause_invalid_text(found, PATH_KEY(DATA_PATH, entry->key), entry->key,
                               "is in binaryData too");
    }
}

static void fill_config_map_row(json *cells, const json *map, const resource *self) {
    (void)self;
    cell_name(cells, map);
    cell_integer(cells, (int64_t)(json_count(json_get(map, "data")) +
                                  json_count(json_get(map, "binaryData"))));
    cell_age(cells, map);
}

const kind_rules config_map_rules = {
    .group = "",
    .kind = "ConfigMap",
    .validate = validate_config_map,
    .columns = (const table_column[]){NAME_COLUMN, {"Data"}, AGE_COLUMN, {0}},
    .fill_row = fill_config_map_row,
};

static json *encoded(const json *value) {
    buffer plain = {0};
    buffer text = {0};
    json_text_to_bytes(&plain, json_text(value));
    base64_encode(&text, buffer_bytes(&plain), BASE64_PADDED);
    json *result = json_new_text(value->arena, buffer_text(&text));
    buffer_free(&plain);
    buffer_free(&text);
    return result;
}

static void set_secret_defaults(json *secret) {
    default_text(secret, "type", "Opaque");
    JSON_EACH_MEMBER(entry, json_remove(secret, "stringData"))
        json_append_member(json_ensure_object(secret, "data"), entry->key, encoded(entry->value));
    json_sort_members(json_get(secret, "data"));
}

static bool check_key(causes *found, const json *data, const char *key) {
    if (!json_get(data, key))
        cause_required(found, PATH_KEY(DATA_PATH, key), NULL);
    return json_get(data, key);
}

static void check_registry_login(causes *found, const json *data, const char *key) {
    if (!check_key(found, data, key))
        return;
    buffer text = {0};
    json *parsed = NULL;
    base64_decode(&text, bytes_of(json_text(json_get(data, key))), BASE64_PADDED);
    lw_error_free(json_parse(&parsed, found->arena, buffer_bytes(&text)));
    if (!json_is(parsed, JSON_OBJECT) && !json_is(parsed, JSON_NULL))
        cause_invalid_text(found, PATH_KEY(DATA_PATH, key), "<secret contents redacted>",
                           "must be a JSON object");
    buffer_free(&text);
}

static void check_keys_of_type(causes *found, const json *secret) {
    static const char account[] = "kubernetes.io/service-account.name";
    const char *type = json_text_at(secret, "type");
    const json *data = json_get(secret, "data");
    if (text_equal(type, "kubernetes.io/service-account-token")) {
        if (!*json_text(annotation_of(secret, account)))
            cause_required(found, PATH_KEY(PATH_FIELD(NULL, "metadata.annotations"), account),
                           NULL);
    } else if (text_equal(type, "kubernetes.io/dockercfg")) {
        check_registry_login(found, data, ".dockercfg");
    } else if (text_equal(type, "kubernetes.io/dockerconfigjson")) {
        check_registry_login(found, data, ".dockerconfigjson");
    } else if (text_equal(type, "kubernetes.io/basic-auth")) {
        if (!json_get(data, "password") && !check_key(found, data, "username"))
            check_key(found, data, "password");
    } else if (text_equal(type, "kubernetes.io/ssh-auth")) {
        if (!*json_text_at(data, "ssh-privatekey"))
            cause_required(found, PATH_KEY(DATA_PATH, "ssh-privatekey"), NULL);
    } else if (text_equal(type, "kubernetes.io/tls")) {
        check_key(found, data, "tls.crt");
        check_key(found, data, "tls.key");
    }
}

/* An encrypted key is never opened: deriving its cipher key could take any time. */
static int no_password(char *out, int size, int is_writing, void *context) {
    (void)out;
    (void)size;
    (void)is_writing;
    (void)context;
    return -1;
}

static BIO *open_entry(const json *secret, const char *key) {
    buffer plain = {0};
    base64_decode(&plain, bytes_of(json_text(json_get(json_get(secret, "data"), key))),
                  BASE64_PADDED);
    BIO *source = BIO_new(BIO_s_mem());
    BIO_write(source, buffer_text(&plain), (int)plain.length);
    buffer_free(&plain);
    return source;
}

static bool holds_key_pair(const json *secret) {
    BIO *certificate_text = open_entry(secret, "tls.crt");
    BIO *key_text = open_entry(secret, "tls.key");
    X509 *certificate = PEM_read_bio_X509(certificate_text, NULL, no_password, NULL);
    EVP_PKEY *key = certificate ? PEM_read_bio_PrivateKey(key_text, NULL, no_password, NULL) : NULL;
    bool is_pair = key && X509_check_private_key(certificate, key) == 1;
    ERR_clear_error();
    EVP_PKEY_free(key);
    X509_free(certificate);
    BIO_free(key_text);
    BIO_free(certificate_text);
    return is_pair;
}

static void validate_secret(causes *found, operation *op, const json *secret, const json *old) {
    check_immutable(found, NULL, secret, old, "type");
    check_frozen(found, secret, old);
    if (check_entries(found, secret, "data", decoded_size) > MOST_DATA_BYTES)
        cause_too_long(found, DATA_PATH, MOST_DATA_BYTES);
    check_keys_of_type(found, secret);
    if (!found->list && text_equal(json_text_at(secret, "type"), "kubernetes.io/tls") &&
        !holds_key_pair(secret))
        operation_warn(op, "tls.crt and tls.key are not a certificate and its key in PEM");
}

static void fill_secret_row(json *cells, const json *secret, const resource *self) {
    (void)self;
    cell_name(cells, secret);
    cell_text(cells, json_text_at(secret, "type"));
    cell_length(cells, json_get(secret, "data"));
    cell_age(cells, secret);
}

const kind_rules secret_rules = {
    .group = "",
    .kind = "Secret",
    .set_defaults = set_secret_defaults,
    .validate = validate_secret,
    .fields = (const selectable_field[]){{"type"}, {0}},
    .columns = (const table_column[]){NAME_COLUMN, {"Type"}, {"Data"}, AGE_COLUMN, {0}},
    .fill_row = fill_secret_row,
};
