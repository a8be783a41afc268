#include "auth/account_token.h"

#include "clock.h"
#include "errors.h"

#define PRIVATE_CLAIMS "kubernetes.io"
#define EXTRA_PREFIX "authentication.kubernetes.io/"

enum {
    /* For clocks that differ, and for a pod that is shutting down. */
    LEEWAY_SECONDS = 60
};

static json *refer_to(arena *arena, const json *object) {
    if (!object)
        return NULL;
    return json_build(arena, "{name: %s, uid: %s}", json_text_at(object, "metadata.name"),
                      text_or_null(json_text_at(object, "metadata.uid")));
}

json *account_token_claims(arena *arena, const token_order *order) {
    const char *namespace = json_text_at(order->account, "metadata.namespace");
    const char *name = json_text_at(order->account, "metadata.name");
    json *own =
        json_build(arena, "{namespace: %s, serviceaccount: %j, pod: %j, secret: %j, node: %j}",
                   namespace, refer_to(arena, order->account), refer_to(arena, order->pod),
                   refer_to(arena, order->secret), refer_to(arena, order->node));
    return json_build(
        arena, "{iss: %s, sub: %s, aud: %j, jti: %s, iat: %I, nbf: %I, exp: %I, %s: %j}",
        order->issuer, account_user_name(arena, namespace, name), order->audiences, order->id,
        order->issued, order->issued, order->issued + order->lifetime_seconds, PRIVATE_CLAIMS, own);
}

static lw_error *check_public_claims(const json *claims, const char *issuer, int64_t now) {
    const char *fault = NULL;
    if (!text_equal(json_text_at(claims, "iss"), issuer))
        fault = "has another issuer";
    else if (json_integer_at(claims, "exp", INT64_MIN) < now - LEEWAY_SECONDS)
        fault = "has expired";
    else if (json_integer_at(claims, "nbf", INT64_MAX) > now + LEEWAY_SECONDS)
        fault = "is not valid yet";
    return fault ? lw_error_new(LW_ERROR_UNAUTHORIZED, "the service account token %s", fault)
                 : NULL;
}

static bool is_long_deleted(const json *object, int64_t now) {
    int64_t deleted_us = 0;
    return timestamp_parse(json_text_at(object, "metadata.deletionTimestamp"), &deleted_us) &&
           deleted_us / MICROSECONDS_PER_SECOND < now - LEEWAY_SECONDS;
}

static lw_error *check_object(const token_check *check, const char *plural, const char *namespace,
                              const json *reference) {
    const char *name = json_text_at(reference, "name");
    json *object = NULL;
    lw_error *err = check->find(&object, plural, namespace, name, check->context);
    if (err)
        return err;
    if (!object || is_long_deleted(object, check->now) ||
        !text_equal(json_text_at(object, "metadata.uid"), json_text_at(reference, "uid")))
        return lw_error_new(LW_ERROR_UNAUTHORIZED,
                            "the service account token ended with the deletion of %s/%s", plural,
                            name);
    return NULL;
}

static lw_error *check_objects(const token_check *check, const json *own) {
    const char *namespace = json_text_at(own, "namespace");
    lw_error *err =
        check_object(check, "serviceaccounts", namespace, json_get(own, "serviceaccount"));
    if (err)
        return err;
    if (json_has(own, "pod"))
        return check_object(check, "pods", namespace, json_get(own, "pod"));
    if (json_has(own, "secret"))
        return check_object(check, "secrets", namespace, json_get(own, "secret"));
    return json_has(own, "node") ? check_object(check, "nodes", "", json_get(own, "node")) : NULL;
}

static void add_extra(json *extra, const char *key, const char *value) {
    if (*value)
        json_set(extra, key, json_build(extra->arena, "[%s]", value));
}

lw_error *account_token_accept(user *out, const json *claims, const token_check *check) {
    const json *own = json_get(claims, PRIVATE_CLAIMS);
    lw_error *err = check_public_claims(claims, check->issuer, check->now);
    if (!err)
        err = check_objects(check, own);
    if (err)
        return err;

    arena *arena = claims->arena;
    json *extra = json_new_object(arena);
    add_extra(extra, EXTRA_CREDENTIAL_ID,
              arena_printf(arena, "JTI=%s", json_text_at(claims, "jti")));
    add_extra(extra, EXTRA_PREFIX "node-name", json_text_at(own, "node.name"));
    add_extra(extra, EXTRA_PREFIX "node-uid", json_text_at(own, "node.uid"));
    add_extra(extra, EXTRA_PREFIX "pod-name", json_text_at(own, "pod.name"));
    add_extra(extra, EXTRA_PREFIX "pod-uid", json_text_at(own, "pod.uid"));

    const char *namespace = json_text_at(own, "namespace");
    *out = (user){
        .name = account_user_name(arena, namespace, json_text_at(own, "serviceaccount.name")),
        .uid = json_text_at(own, "serviceaccount.uid"),
        .groups = account_groups(arena, namespace),
        .extra = extra,
    };
    return NULL;
}
