/* An object is kept as the JSON that the registry wrote, with its apiVersion and kind, which
 * kube-apiserver reads whichever format it writes itself. What kube-apiserver wrote is translated
 * when it is read. A value that cannot be translated is an error, so that its object is neither
 * taken for absent nor overwritten. */
#include "store/etcd/value.h"

#include "errors.h"
#include "log.h"
#include "schema/builtin.h"
#include "schema/protobuf.h"
#include "store/etcd/beta_definition.h"

#include <pthread.h>

#define ENCRYPTED "k8s:enc:"
#define SELF_DESCRIBED_CBOR "\xd9\xd9\xf7"
/* Go writes the kind first. Our members are sorted, so we never do. */
#define JSON_OF_GO "{\"kind\":"

enum {
    MOST_WARNINGS = 256
};

/* Versions that kube-apiserver stores, and that differ from the served one only in name. */
static const struct {
    const char *api_version;
    const char *kind; /* NULL: all */
} twin_versions[] = {
    {"resource.k8s.io/v1beta2"},
    {"storage.k8s.io/v1beta1", "VolumeAttributesClass"},
    {"networking.k8s.io/v1beta1", "IPAddress"},
    {"networking.k8s.io/v1beta1", "ServiceCIDR"},
};

static bool begins_with(bytes value, const char *start) {
    return value.length >= strlen(start) && memcmp(value.data, start, strlen(start)) == 0;
}

/* Of the versions that share a prefix, the first is the one that is stored. */
static const api_resource *find_resource(const char *key) {
    for (size_t i = 0; i < builtin_resource_count; i++) {
        const char *prefix = builtin_resources[i].key_prefix;
        if (prefix && text_starts_with(key, prefix))
            return &builtin_resources[i];
    }
    return NULL;
}

static lw_error *check_version(const api_resource *api, const char *api_version, const char *kind) {
    bool is_known = text_equal(api_version, api->api_version);
    for (size_t i = 0; i < COUNT_OF(twin_versions); i++)
        is_known |= text_equal(api_version, twin_versions[i].api_version) &&
                    text_starts_with(api_version, api->group) && *api->group &&
                    (!twin_versions[i].kind || text_equal(kind, twin_versions[i].kind));
    if (is_known && text_equal(kind, api->kind))
        return NULL;
    return lw_error_new(LW_ERROR_SYSTEM,
                        "it is a %.100s of %.100s, and only a %s of %s can be read there: have "
                        "kube-apiserver 1.34 write it again",
                        kind, api_version, api->kind, api->api_version);
}

/* One warning for a field stands for all the objects that have it, and all the items of a list. */
static bool is_first_sighting(const char *kind, const char *path) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static arena names;
    static json *seen;

    buffer name = {0};
    buffer_append_text(&name, kind);
    for (const char *next = path; *next; next += *next == '[' ? strcspn(next, "]") : 1)
        buffer_append_char(&name, *next);

    pthread_mutex_lock(&lock);
    if (!seen || json_count(seen) == MOST_WARNINGS) {
        arena_free(&names);
        seen = json_new_object(&names);
    }
    bool is_first = !json_get(seen, buffer_text(&name));
    if (is_first)
        json_set_boolean(seen, arena_string(&names, buffer_text(&name)), true);
    pthread_mutex_unlock(&lock);
    buffer_free(&name);
    return is_first;
}

static void warn_of_fields(const api_resource *api, const char *key, const json *unknown) {
    JSON_EACH_ITEM(path, unknown) {
        if (is_first_sighting(api->kind, json_text(path)))
            log_warn("etcd holds a field of a newer Kubernetes, which is not served or backed up, "
                     "and is lost when its object is written",
                     LOG_TEXT("kind", api->kind), LOG_TEXT("field", json_text(path)),
                     LOG_TEXT("first_key", key));
    }
}

static lw_error *read_protobuf(json **out, const api_resource *api, bytes stored, json *unknown) {
    protobuf_envelope envelope;
    lw_error *err = protobuf_open_envelope(&envelope, unknown->arena, stored);
    if (!err)
        err = check_version(api, envelope.api_version, envelope.kind);
    if (!err && !api->schema->wire)
        err = lw_error_new(LW_ERROR_SYSTEM, "a %s has no protobuf form", api->kind);
    return err ? err
               : protobuf_decode_noting_unknown(out, unknown->arena, api->schema, envelope.message,
                                                unknown);
}

static lw_error *read_json(json **out, const api_resource *api, bytes stored, json *unknown) {
    lw_error *err = json_parse(out, unknown->arena, stored);
    if (err)
        return err;
    beta_definition_upgrade(*out);
    err = check_version(api, json_text_at(*out, "apiVersion"), json_text_at(*out, "kind"));
    return err ? err : schema_normalize(api->schema, *out, unknown);
}

static lw_error *translate(bytes *out, arena *result, const api_resource *api, const char *key,
                           bytes stored, etcd_defaulter *set_defaults) {
    arena scratch = {0};
    json *object = NULL;
    json *unknown = json_new_array(&scratch);
    lw_error *err = protobuf_has_envelope(stored) ? read_protobuf(&object, api, stored, unknown)
                                                  : read_json(&object, api, stored, unknown);
    if (!err) {
        warn_of_fields(api, key, unknown);
        json_set_text(object, "apiVersion", api->api_version);
        json_set_text(object, "kind", api->kind);
        if (set_defaults)
            set_defaults(api, object);
        *out = bytes_of(json_to_text(result, object));
    }
    arena_free(&scratch);
    return err;
}

static lw_error *decode(bytes *out, arena *arena, const char *key, bytes stored,
                        etcd_defaulter *set_defaults) {
    if (begins_with(stored, ENCRYPTED))
        return lw_error_new(LW_ERROR_SYSTEM,
                            "it is encrypted (" ENCRYPTED "), which is not supported: have "
                            "kube-apiserver write it again with the identity provider");
    if (begins_with(stored, SELF_DESCRIBED_CBOR))
        return lw_error_new(LW_ERROR_SYSTEM, "it is CBOR, which is not supported: have "
                                             "kube-apiserver write it again as JSON");

    /* Custom objects need no translation, and nobody reads the keys of what is not served. */
    bool is_foreign = protobuf_has_envelope(stored) || begins_with(stored, JSON_OF_GO);
    const api_resource *api = is_foreign ? find_resource(key) : NULL;
    *out = stored;
    return api ? translate(out, arena, api, key, stored, set_defaults) : NULL;
}

lw_error *etcd_value_decode(bytes *out, arena *arena, const char *key, bytes stored,
                            etcd_defaulter *set_defaults) {
    lw_error *cause = decode(out, arena, key, stored, set_defaults);
    if (!cause)
        return NULL;
    /* Whatever is wrong with it, that is no fault of the request that came upon it. */
    lw_error *err = lw_error_new(STORE_ERROR_UNREADABLE, "cannot read %s in etcd: %s", key,
                                 lw_error_message(cause));
    lw_error_free(cause);
    return err;
}
