/* The fields of the causes have the names of the beta API, as in kube-apiserver. */
#include "registry/custom/check_definition.h"
#include "registry/custom/definition.h"
#include "registry/kinds/checks.h"

#define HTTPS_PREFIX "https://"

static void check_url(causes *found, const field_path *path, const char *url) {
    const char *rest = text_starts_with(url, HTTPS_PREFIX) ? url + strlen(HTTPS_PREFIX) : "";
    size_t host_length = strcspn(rest, "/");
    if (host_length == 0 || memchr(rest, '@', host_length) || strpbrk(rest, "?#"))
        cause_invalid_text(found, path, url,
                           "must be https://host[/path], with no user, query or fragment");
}

static void check_service(causes *found, const field_path *path, const json *service) {
    /* kube-apiserver blames each for the absence of the other. */
    if (!*json_text_at(service, "name"))
        cause_required(found, PATH_FIELD(path, "namespace"), "the service needs a name");
    if (!*json_text_at(service, "namespace"))
        cause_required(found, PATH_FIELD(path, "name"), "the service needs a namespace");
    check_range(found, path, service, "port", 1, UINT16_MAX);
    const char *route = json_text_at(service, "path");
    if (*route && (*route != '/' || strstr(route, "//")))
        cause_invalid_text(found, PATH_FIELD(path, "path"), route,
                           "must start with a slash, and have no empty segment");
}

static void check_client(causes *found, const field_path *path, const json *client) {
    if (json_has(client, "url") == json_has(client, "service"))
        cause_required(found, path, "exactly one of url or service is required");
    else if (json_has(client, "url"))
        check_url(found, PATH_FIELD(path, "url"), json_text_at(client, "url"));
    else
        check_service(found, PATH_FIELD(path, "service"), json_get(client, "service"));
}

static void check_review_versions(causes *found, const field_path *path, const json *names) {
    if (json_count(names) == 0)
        cause_required(found, path, NULL);
    else if (!json_contains_text(names, "v1") && !json_contains_text(names, "v1beta1"))
        cause_invalid(found, path, names, "must include v1 or v1beta1");
    hash_map seen = {0};
    JSON_EACH_ITEM(name, names) {
        if (hash_map_get(&seen, json_text(name)))
            cause_invalid(found, PATH_INDEX(path, name_index), name, "duplicate version");
        check_name(found, PATH_INDEX(path, name_index), json_text(name), name_check_dns_1035_label);
        hash_map_put(&seen, json_text(name), name);
    }
    hash_map_free(&seen);
}

/* Objects in the old storage version would pass for the new one, unconverted. */
static void check_storage_stays(causes *found, const field_path *path, const operation *op,
                                const json *crd, const json *old) {
    const char *before = json_text_at(crd_storage_version(old), "name");
    if (!old || text_equal(before, json_text_at(crd_storage_version(crd), "name")))
        return;
    size_t count = 0;
    JSON_EACH_ITEM(version, json_at(old, "spec.versions")) {
        resource *served =
            catalog_find(op->registry->catalog, json_text_at(old, "spec.group"),
                         json_text_at(version, "name"), json_text_at(old, "spec.names.plural"));
        if (served && resource_is_custom(served))
            count = collection_get_stats(served->collection).objects;
        resource_unref(served);
    }
    if (count > 0)
        cause_forbidden(found, path,
                        "the storage version cannot change while objects are stored as %s, since "
                        "listwatch does not call conversion webhooks",
                        before);
}

void check_conversion(causes *found, operation *op, const json *crd, const json *old) {
    const field_path *path = PATH_FIELD(PATH_FIELD(NULL, "spec"), "conversion");
    const field_path *client_path = PATH_FIELD(path, "webhookClientConfig");
    const field_path *versions_path = PATH_FIELD(path, "conversionReviewVersions");
    const json *conversion = json_at(crd, "spec.conversion");
    const json *client = json_at(conversion, "webhook.clientConfig");
    const json *versions = json_at(conversion, "webhook.conversionReviewVersions");
    if (check_required(found, path, conversion, "strategy"))
        check_choice(found, path, conversion, "strategy", TEXT_LIST("None", "Webhook"));

    if (crd_converts_by_webhook(crd)) {
        check_client(found, client_path, client);
        check_review_versions(found, versions_path, versions);
        check_storage_stays(found, PATH_FIELD(path, "strategy"), op, crd, old);
        return;
    }
    if (client)
        cause_forbidden(found, client_path, "is only for the strategy Webhook");
    if (json_count(versions) > 0)
        cause_forbidden(found, versions_path, "is only for the strategy Webhook");
}
