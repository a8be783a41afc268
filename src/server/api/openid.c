/* What lets others check service account tokens by themselves, as OpenID Connect describes it. */
#include "api/reply.h"
#include "auth/signer.h"

static lw_error *reply_document(request *self, const char *path, const char *media_type,
                                const json *document) {
    const char *rest = self->path + strlen(path);
    if (*rest && !text_equal(rest, "/"))
        return reply_no_such_page(self);
    if (!text_equal(self->method, "GET"))
        return status_method_not_allowed();
    buffer body = {0};
    json_write(&body, document);
    exchange_add_header(self->exchange, "cache-control", "public, max-age=3600");
    return reply_bytes(self, HTTP_OK, media_type, &body);
}

lw_error *serve_openid_configuration(request *self) {
    const json *document = json_build(
        self->arena,
        "{issuer: %s, jwks_uri: %s, response_types_supported: ['id_token'], "
        "subject_types_supported: ['public'], id_token_signing_alg_values_supported: [%s]}",
        self->api->registry->options.token_issuer,
        arena_printf(self->arena, "https://%s" PATH_OPENID_KEYS, self->api->address),
        SIGNER_ALGORITHM);
    return reply_document(self, PATH_OPENID_CONFIGURATION, MEDIA_JSON, document);
}

lw_error *serve_openid_keys(request *self) {
    json *key = NULL;
    lw_error *err = signer_public_key(&key, self->api->registry->options.signer, self->arena);
    return err ? err
               : reply_document(self, PATH_OPENID_KEYS, "application/jwk-set+json",
                                json_build(self->arena, "{keys: [%j]}", key));
}
