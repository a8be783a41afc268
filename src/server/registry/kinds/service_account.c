/* ServiceAccount, and the TokenRequest that its token subresource takes. */
#include "auth/account_token.h"
#include "auth/signer.h"
#include "clock.h"
#include "registry/admission.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"
#include "registry/metadata.h"

#define LONGEST_TOKEN_SECONDS (INT64_C(1) << 32)

enum {
    SHORTEST_TOKEN_SECONDS = 10 * 60,
    USUAL_TOKEN_SECONDS = 60 * 60,
};

static subject token_request(const char *name) {
    return (subject){"authentication.k8s.io", "TokenRequest", name};
}

/* A 404 if there is none. */
static lw_error *get_object(json **out, operation *op, const char *plural, const char *name) {
    if (!*name || name_check_path_segment(name))
        return status_bad_request("none of the %s can have the name \"%s\"", plural, name);
    const resource *source = registry_builtin(op->registry, "", plural);
    lw_error *err = registry_look_up(out, op->registry, source, op->arena,
                                     source->api->is_namespaced ? op->namespace : "", name);
    return err || *out ? err : status_not_found(subject_of(source->api, name));
}

static lw_error *check_request(operation *op, const json *request, const json *account) {
    const char *name = json_text_at(request, "metadata.name");
    const char *uid = json_text_at(request, "metadata.uid");
    causes found = {op->arena};
    if (*name && !text_equal(name, op->name)) {
        cause_invalid_text(&found, PATH_FIELD(PATH_FIELD(NULL, "metadata"), "name"), name,
                           "must be the service account's name, or be left out");
        return causes_to_error(&found, token_request(op->name));
    }
    if (*uid && !text_equal(uid, json_text_at(account, "metadata.uid")))
        return status_conflict(token_request(op->name), "the service account's uid is not %s", uid);
    check_range(&found, PATH_FIELD(NULL, "spec"), json_get(request, "spec"), "expirationSeconds",
                SHORTEST_TOKEN_SECONDS, LONGEST_TOKEN_SECONDS);
    return causes_to_error(&found, token_request(""));
}

static lw_error *bind_to_pod(token_order *order, operation *op, const json *pod) {
    if (!text_equal(json_text_at(pod, "spec.serviceAccountName"), op->name))
        return status_bad_request("the pod does not run as the service account \"%s\"", op->name);
    order->pod = pod;

    const char *node_name = json_text_at(pod, "spec.nodeName");
    if (!*node_name)
        return NULL;
    json *node = NULL;
    lw_error *err = get_object(&node, op, "nodes", node_name);
    order->node = node ? node : json_build(op->arena, "{metadata: {name: %s}}", node_name);
    return lw_error_ignore(err, LW_ERROR_NOT_FOUND);
}

static lw_error *bind_token(token_order *order, operation *op, const json *reference) {
    const char *api_version = json_text_at(reference, "apiVersion");
    const char *kind = json_text_at(reference, "kind");
    const char *name = json_text_at(reference, "name");
    const char *plural = text_equal(kind, "Pod")      ? "pods"
                         : text_equal(kind, "Secret") ? "secrets"
                         : text_equal(kind, "Node")   ? "nodes"
                                                      : NULL;
    if (!plural || strchr(api_version, '/'))
        return status_bad_request("a token can be bound to a Pod, a Secret or a Node of v1, not to "
                                  "\"%s\" of \"%s\"",
                                  kind, api_version);
    json *object = NULL;
    lw_error *err = get_object(&object, op, plural, name);
    if (!err && text_equal(kind, "Pod"))
        err = bind_to_pod(order, op, object);
    else if (text_equal(kind, "Secret"))
        order->secret = object;
    else
        order->node = object;

    const char *uid = json_text_at(reference, "uid");
    if (!err && *uid && !text_equal(uid, json_text_at(object, "metadata.uid")))
        return status_conflict((subject){"", kind, name}, "its uid is not %s", uid);
    return err;
}

static void fill_answer(json *request, const token_order *order, const char *token) {
    json *metadata = json_get(request, "metadata");
    json_set(metadata, "name", json_at(order->account, "metadata.name"));
    json_set(metadata, "uid", json_at(order->account, "metadata.uid"));
    json_set(metadata, "creationTimestamp", json_now(request->arena));
    json_set(json_get(request, "spec"), "audiences", order->audiences);
    timestamp expiry =
        timestamp_seconds((order->issued + order->lifetime_seconds) * MICROSECONDS_PER_SECOND);
    json_set(
        request, "status",
        json_build(request->arena, "{token: %s, expirationTimestamp: %s}", token, expiry.text));
}

static lw_error *issue_token(json **out, operation *op, json *request) {
    json *spec = json_get(request, "spec");
    default_integer(spec, "expirationSeconds", USUAL_TOKEN_SECONDS);
    admission_record_fields(op, request, NULL);

    json *account = NULL;
    lw_error *err = admission_check_namespace(op, true);
    if (!err)
        err = get_object(&account, op, "serviceaccounts", op->name);
    if (!err)
        err = check_request(op, request, account);

    json *audiences = json_get(spec, "audiences");
    const char *issuer = op->registry->options.token_issuer;
    token_order order = {
        .account = account,
        .issuer = issuer,
        .audiences = json_count(audiences) ? audiences : json_build(op->arena, "[%s]", issuer),
        .id = new_uid(op->arena),
        .issued = clock_unix_us() / MICROSECONDS_PER_SECOND,
        .lifetime_seconds = json_integer_at(spec, "expirationSeconds", 0),
    };
    if (!err && json_has(spec, "boundObjectRef"))
        err = bind_token(&order, op, json_get(spec, "boundObjectRef"));
    const char *token = NULL;
    if (!err)
        err = signer_sign(&token, op->registry->options.signer, op->arena,
                          account_token_claims(op->arena, &order));
    if (!err)
        fill_answer(request, &order, token);
    *out = request;
    return err;
}

/* Its secrets are in its own namespace, so only their names count. */
static void prepare(operation *op, json *account, const json *old) {
    (void)old;
    json *secrets = json_get(account, "secrets");
    JSON_EACH_ITEM(secret, secrets)
        secrets->items[secret_index] =
            json_build(op->arena, "{name: %j}", json_get(secret, "name"));
}

static void fill_row(json *cells, const json *account, const resource *self) {
    (void)self;
    cell_name(cells, account);
    cell_integer(cells, (int64_t)json_count(json_get(account, "secrets")));
    cell_age(cells, account);
}

const kind_rules service_account_rules = {
    .group = "",
    .kind = "ServiceAccount",
    .actions = (const action[]){{"token", issue_token}, {0}},
    .prepare = prepare,
    .returns_deleted = true,
    .columns = (const table_column[]){NAME_COLUMN, {"Secrets"}, AGE_COLUMN, {0}},
    .fill_row = fill_row,
};
