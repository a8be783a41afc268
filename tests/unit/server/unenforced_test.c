/* A server that listens beyond loopback stores admission webhooks and policies only if told to. */
#include "check.h"
#include "registry/kinds/kinds.h"

typedef struct verdict {
    lw_error *err;
    size_t warnings;
} verdict;

static const api_resource *find_kind(const char *kind) {
    const api_resource *api = builtin_resources;
    while (!text_equal(api->kind, kind))
        api++;
    return api;
}

/* `object` and `old` are templates; `old` is NULL for a creation. */
static verdict judge(registry_options options, const char *kind, const char *object,
                     const char *old) {
    arena scratch = {0};
    registry server = {.options = options};
    const resource target = {.api = find_kind(kind), .rules = rules_of_builtin(find_kind(kind))};
    operation op = operation_by_server(&server, &scratch, &target, "", "a");
    verdict result = {target.rules->admit(&op, json_build(&scratch, object),
                                          old ? json_build(&scratch, old) : NULL)};
    result.warnings = json_count(op.warnings);
    arena_free(&scratch);
    return result;
}

static const registry_options exposed = {.is_exposed = true};

static void assert_stored_with_warning(verdict result) {
    assert_ok(result.err);
    assert_int_equal(result.warnings, 1);
}

TEST(an_exposed_server_refuses_unless_allowed) {
    const registry_options allowed = {.is_exposed = true, .allows_unenforced_admission = true};
    EACH_TEXT(kind, TEXT_LIST("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
                              "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")) {
        assert_error(judge(exposed, *kind, "{}", NULL).err, "Forbidden",
                     "--allow-unenforced-admission");
        assert_stored_with_warning(judge(allowed, *kind, "{}", NULL));
        assert_stored_with_warning(judge((registry_options){0}, *kind, "{}", NULL));
    }
}

TEST(one_that_is_there_may_change_only_its_metadata) {
    static const char kind[] = "ValidatingWebhookConfiguration";
    assert_ok(judge(exposed, kind, "{metadata: {}}", "{metadata: {finalizers: ['a']}}").err);
    assert_error(judge(exposed, kind, "{webhooks: [{}]}", "{}").err, "Forbidden", "loopback");
}

TEST(a_quota_only_warns) {
    assert_stored_with_warning(judge(exposed, "ResourceQuota", "{}", NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exposed_server_refuses_unless_allowed),
        cmocka_unit_test(one_that_is_there_may_change_only_its_metadata),
        cmocka_unit_test(a_quota_only_warns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
