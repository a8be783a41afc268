#include "check.h"

#include "auth/account_token.h"
#include "auth/signer.h"
#include "base64.h"
#include "clock.h"

enum {
    ISSUED = 1700000000,
    LIFETIME = 600,
    LEEWAY = 60,
};

typedef struct scene {
    arena arena;
    signer *signer;
    json *objects; /* by plural */
    token_order order;
} scene;

static json *add_object(scene *self, const char *plural, const char *name) {
    return json_set(self->objects, plural,
                    json_build(&self->arena, "{metadata: {namespace: 'shop', name: %s, uid: %s}}",
                               name, plural));
}

static void begin(scene *self) {
    *self = (scene){.signer = signer_new(NULL)};
    self->objects = json_new_object(&self->arena);
    self->order = (token_order){
        .account = add_object(self, "serviceaccounts", "robot"),
        .audiences = json_build(&self->arena, "['api']"),
        .issuer = USUAL_TOKEN_ISSUER,
        .id = "7",
        .issued = ISSUED,
        .lifetime_seconds = LIFETIME,
    };
}

static void end(scene *self) {
    signer_free(self->signer);
    arena_free(&self->arena);
}

static lw_error *find(json **out, const char *plural, const char *namespace, const char *name,
                      void *context) {
    json *object = json_get(context, plural);
    bool is_it = text_equal(json_text_at(object, "metadata.name"), name) &&
                 text_equal(namespace, text_equal(plural, "nodes") ? "" : "shop");
    *out = is_it ? object : NULL;
    return NULL;
}

static const char *sign(scene *self, const json *claims) {
    const char *token = NULL;
    assert_ok(signer_sign(&token, self->signer, &self->arena, claims));
    return token;
}

static const char *issue(scene *self) {
    return sign(self, account_token_claims(&self->arena, &self->order));
}

static lw_error *present(scene *self, const char *token, int64_t now) {
    const json *claims = signer_verify(self->signer, &self->arena, token);
    assert_non_null(claims);
    user holder = {0};
    lw_error *err = account_token_accept(
        &holder, claims, &(token_check){now, find, self->objects, USUAL_TOKEN_ISSUER});
    if (!err)
        assert_string_equal(holder.name, "system:serviceaccount:shop:robot");
    return err;
}

TEST(a_token_is_good_only_within_its_time) {
    scene self;
    begin(&self);
    const char *token = issue(&self);
    assert_error(present(&self, token, ISSUED - LEEWAY - 1), LW_ERROR_UNAUTHORIZED,
                 "not valid yet");
    assert_ok(present(&self, token, ISSUED - LEEWAY));
    assert_ok(present(&self, token, ISSUED + LIFETIME + LEEWAY));
    assert_error(present(&self, token, ISSUED + LIFETIME + LEEWAY + 1), LW_ERROR_UNAUTHORIZED,
                 "expired");
    end(&self);
}

TEST(no_claim_that_is_checked_may_be_missing) {
    scene self;
    begin(&self);
    for (const char *const *key = TEXT_LIST("iss", "exp", "nbf", "kubernetes.io"); *key; key++) {
        json *claims = account_token_claims(&self.arena, &self.order);
        json_set_text(claims, *key, "other");
        assert_error(present(&self, sign(&self, claims), ISSUED), LW_ERROR_UNAUTHORIZED, "token");
        json_remove(claims, *key);
        assert_error(present(&self, sign(&self, claims), ISSUED), LW_ERROR_UNAUTHORIZED, "token");
    }
    end(&self);
}

static void assert_ends_with(scene *self, const char *plural) {
    const char *token = issue(self);
    json *metadata = json_get(json_get(self->objects, plural), "metadata");
    json_set_text(metadata, "deletionTimestamp",
                  timestamp_seconds(ISSUED * MICROSECONDS_PER_SECOND).text);
    assert_ok(present(self, token, ISSUED + LEEWAY));
    assert_error(present(self, token, ISSUED + LEEWAY + 1), LW_ERROR_UNAUTHORIZED, plural);

    json_set_text(metadata, "uid", "its successor's");
    assert_error(present(self, token, ISSUED), LW_ERROR_UNAUTHORIZED, plural);
    json_remove(self->objects, plural);
    assert_error(present(self, token, ISSUED), LW_ERROR_UNAUTHORIZED, plural);
}

TEST(a_token_ends_with_its_account_or_its_bound_object) {
    scene self;
    begin(&self);
    self.order.node = add_object(&self, "nodes", "worker");
    assert_ends_with(&self, "nodes");

    self.order.pod = add_object(&self, "pods", "web"); /* whose node has just gone */
    assert_ends_with(&self, "pods");

    self.order.node = self.order.pod = NULL;
    self.order.secret = add_object(&self, "secrets", "key");
    assert_ends_with(&self, "secrets");

    self.order.secret = NULL;
    assert_ends_with(&self, "serviceaccounts");
    end(&self);
}

TEST(a_token_that_is_edited_or_cut_is_refused) {
    scene self;
    begin(&self);
    char *token = arena_string(&self.arena, issue(&self));
    assert_non_null(signer_verify(self.signer, &self.arena, token)); /* and now it is remembered */

    /* The last character has bits that stand for nothing. */
    for (char *at = token; at[1]; at++) {
        char original = *at;
        *at = original == 'A' ? 'B' : 'A';
        assert_null(signer_verify(self.signer, &self.arena, token));
        *at = '\0';
        assert_null(signer_verify(self.signer, &self.arena, token));
        *at = original;
    }
    assert_null(signer_verify(self.signer, &self.arena, arena_printf(&self.arena, "%s.", token)));
    memset(strrchr(token, '.') + 1, 'A', strlen(strrchr(token, '.') + 1)); /* both numbers 0 */
    assert_null(signer_verify(self.signer, &self.arena, token));
    end(&self);
}

TEST(only_our_algorithm_and_our_key_count) {
    scene self;
    begin(&self);
    const char *token = issue(&self);
    const char *rest = strchr(token, '.');
    json *key = NULL;
    assert_ok(signer_public_key(&key, self.signer, &self.arena));
    for (const char *const *name = TEXT_LIST("none", "HS256", "RS256", "ES256"); *name; name++) {
        const json *header =
            json_build(&self.arena, "{alg: %s, kid: %j}", *name, json_get(key, "kid"));
        buffer edited = {0};
        base64_encode(&edited, bytes_of(json_to_text(&self.arena, header)), BASE64_URL);
        buffer_append_text(&edited, rest);
        assert_int_equal(signer_verify(self.signer, &self.arena, buffer_text(&edited)) != NULL,
                         text_equal(*name, SIGNER_ALGORITHM));
        edited.length -= strlen(strrchr(rest, '.') + 1);
        assert_null(signer_verify(self.signer, &self.arena, buffer_text(&edited)));
        buffer_free(&edited);
    }

    scene other;
    begin(&other);
    assert_null(signer_verify(self.signer, &self.arena, issue(&other)));
    end(&other);
    end(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_is_good_only_within_its_time),
        cmocka_unit_test(no_claim_that_is_checked_may_be_missing),
        cmocka_unit_test(a_token_ends_with_its_account_or_its_bound_object),
        cmocka_unit_test(a_token_that_is_edited_or_cut_is_refused),
        cmocka_unit_test(only_our_algorithm_and_our_key_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
