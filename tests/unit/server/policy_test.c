/* Runs under ThreadSanitizer. */
#include "cache_fixture.h"

#include "auth/authorize.h"

#include <stdatomic.h>

enum {
    ROLES,
    CLUSTER_ROLES,
    BINDINGS,
    CLUSTER_BINDINGS,
    KIND_COUNT,
};

enum {
    NAME_COUNT = 24,
    USER_COUNT = 12,
    VERB_COUNT = 6,
    CHANGES = 600,
    COVER_TRIALS = 4000,
    LONG_LIST = 3000,
};

static const char *const prefixes[KIND_COUNT] = {"/r/", "/cr/", "/b/", "/cb/"};

/* One role allows one verb, and one binding is for one user. 0 is an object that does not exist. */
typedef struct model_object {
    int64_t revision;
    uint64_t verb_or_user;
    uint64_t role;
    int role_kind;
} model_object;

typedef struct scene {
    store_fixture *store;
    cache_fixture cache;
    collection *collections[KIND_COUNT];
    policy *policy;
    model_object model[KIND_COUNT][NAME_COUNT];
    atomic_bool is_over;
} scene;

static const char *const words[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l",
                                    "m", "n", "o", "p", "q", "r", "s", "t", "u", "v", "w", "x"};

static void change_something(scene *self, uint64_t *seed) {
    arena *arena = &self->store->arena;
    uint64_t kind = random_below(seed, KIND_COUNT);
    uint64_t name = random_below(seed, NAME_COUNT);
    bool is_role = kind < BINDINGS;
    bool is_namespaced = kind == ROLES || kind == BINDINGS;
    model_object *object = &self->model[kind][name];
    object->verb_or_user = random_below(seed, is_role ? VERB_COUNT : USER_COUNT);
    object->role = random_below(seed, NAME_COUNT);
    object->role_kind = is_namespaced && random_below(seed, 2) ? ROLES : CLUSTER_ROLES;

    const char *word = words[object->verb_or_user];
    json *value =
        is_role ? json_build(arena, "{rules: [{verbs: [%s], apiGroups: ['*'], resources: ['*']}]}",
                             word)
                : json_build(arena,
                             "{subjects: [{kind: 'User', name: %s}, {kind: 'User', name: %s}], "
                             "roleRef: {kind: %s, name: %s}}",
                             word, word, object->role_kind == ROLES ? "Role" : "ClusterRole",
                             words[object->role]);
    json_set(
        value, "metadata",
        json_build(arena, "{name: %s, namespace: %s}", words[name], is_namespaced ? "shop" : NULL));

    bool deletes = object->revision && random_below(seed, 3) == 0;
    const char *key =
        arena_printf(arena, "%s%s%s", prefixes[kind], is_namespaced ? "shop/" : "", words[name]);
    int64_t revision = fixture_write(self->store, key, deletes ? NULL : json_to_text(arena, value),
                                     object->revision);
    object->revision = deletes ? 0 : revision;
    assert_ok(cache_await(self->cache.cache, revision, PATIENCE_MS));
}

static bool model_allows(const scene *self, int binding_kind, uint64_t who, uint64_t verb) {
    for (size_t i = 0; i < NAME_COUNT; i++) {
        const model_object *binding = &self->model[binding_kind][i];
        const model_object *role = &self->model[binding->role_kind][binding->role];
        if (binding->revision && binding->verb_or_user == who && role->revision &&
            role->verb_or_user == verb)
            return true;
    }
    return false;
}

static bool policy_allows(scene *self, const char *namespace, uint64_t who, uint64_t verb) {
    const access_request request = {&(user){words[who]}, words[verb], NULL, "", "v1", "pods", "",
                                    namespace,           ""};
    return access_is_allowed(self->policy, &request);
}

static void *keep_asking(void *argument) {
    scene *self = argument;
    for (uint64_t who = 0; !self->is_over; who = (who + 1) % USER_COUNT) {
        policy_allows(self, "shop", who, 0);
        sched_yield();
    }
    return NULL;
}

static void assert_agrees_with_model(scene *self) {
    for (uint64_t who = 0; who < USER_COUNT; who++) {
        for (uint64_t verb = 0; verb < VERB_COUNT; verb++) {
            bool is_everywhere = model_allows(self, CLUSTER_BINDINGS, who, verb);
            assert_int_equal(policy_allows(self, "other", who, verb), is_everywhere);
            assert_int_equal(policy_allows(self, "shop", who, verb),
                             is_everywhere || model_allows(self, BINDINGS, who, verb));
        }
    }
}

STORE_TEST(the_index_follows_every_change_while_others_ask) {
    scene self = {fixture};
    cache_fixture_open(&self.cache, fixture->store, LARGE_RING);
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        assert_ok(cache_add_collection(
            &self.collections[kind], self.cache.cache,
            &(collection_spec){prefixes[kind], kind == ROLES || kind == BINDINGS}));
    self.policy = policy_new(
        (policy_sources){self.collections[ROLES], self.collections[CLUSTER_ROLES],
                         self.collections[BINDINGS], self.collections[CLUSTER_BINDINGS]});

    uint64_t seed = 1;
    for (int i = 1; i <= CHANGES;
         i++) { /* alone first, so that differences of many changes occur */
        change_something(&self, &seed);
        if (i % NAME_COUNT == 0)
            assert_agrees_with_model(&self);
    }
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, keep_asking, &self), 0);
    for (int i = 0; i < CHANGES; i++) {
        change_something(&self, &seed);
        assert_agrees_with_model(&self);
    }
    self.is_over = true;
    pthread_join(other, NULL);

    policy_free(self.policy);
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        collection_unref(self.collections[kind]);
    cache_fixture_close(&self.cache);
}

/* Covering. The last value of each list is one that no rule names. */

static const char *const verbs[] = {"get", "list", "*", "other"};
static const char *const groups[] = {"", "apps", "*", "other"};
static const char *const resources[] = {"pods", "pods/log", "*/log", "*", "other/log", "other"};
static const char *const names[] = {"a", "b", "other"};

static json *some_of(arena *arena, uint64_t *seed, const char *const *choices, size_t count,
                     uint64_t least) {
    json *list = json_new_array(arena);
    for (uint64_t left = least + random_below(seed, 2); left > 0; left--)
        json_append(list, json_new_text(arena, choices[random_below(seed, count)]));
    return list;
}

static rule_list random_rules(arena *arena, uint64_t *seed, size_t count) {
    json *rules = json_new_array(arena);
    for (size_t i = 0; i < count; i++) {
        json *rule = json_append(rules, json_new_object(arena));
        json_set(rule, "verbs", some_of(arena, seed, verbs, COUNT_OF(verbs) - 1, 1));
        json_set(rule, "apiGroups", some_of(arena, seed, groups, COUNT_OF(groups) - 1, 1));
        json_set(rule, "resources", some_of(arena, seed, resources, COUNT_OF(resources) - 2, 1));
        json_set(rule, "resourceNames", some_of(arena, seed, names, COUNT_OF(names) - 1, 0));
    }
    return rules_from_json(arena, rules);
}

static bool allows_no_more(rule_list held, rule_list wanted) {
    size_t count = COUNT_OF(verbs) * COUNT_OF(groups) * COUNT_OF(resources) * COUNT_OF(names);
    for (size_t i = 0; i < count; i++) {
        size_t rest = i;
        permission request = {0};
        request.values[RULE_VERBS] = verbs[rest % COUNT_OF(verbs)];
        rest /= COUNT_OF(verbs);
        request.values[RULE_GROUPS] = groups[rest % COUNT_OF(groups)];
        rest /= COUNT_OF(groups);
        request.values[RULE_RESOURCES] = resources[rest % COUNT_OF(resources)];
        request.values[RULE_NAMES] = names[rest / COUNT_OF(resources)];
        if (rules_allow(wanted, &request) && !rules_allow(held, &request))
            return false;
    }
    return true;
}

TEST(rules_cover_just_those_that_allow_no_more) {
    uint64_t seed = 2;
    int covered = 0;
    for (int i = 0; i < COVER_TRIALS; i++) {
        arena arena = {0};
        rule_list held = random_rules(&arena, &seed, random_below(&seed, 8));
        rule_list wanted = random_rules(&arena, &seed, 1 + random_below(&seed, 2));
        permission gap;
        bool is_covered = rules_cover(&gap, held, wanted);
        assert_int_equal(is_covered, allows_no_more(held, wanted));
        assert_true(is_covered || (rules_allow(wanted, &gap) && !rules_allow(held, &gap)));
        covered += is_covered;
        arena_free(&arena);
    }
    assert_in_range(covered, COVER_TRIALS / 10, COVER_TRIALS * 9 / 10);
}

TEST(a_gap_is_found_among_more_combinations_than_could_be_tried) {
    arena arena = {0};
    json *list = json_new_array(&arena);
    for (int i = 0; i < LONG_LIST; i++)
        json_append(list, json_new_text(&arena, arena_printf(&arena, "value-%d", i)));
    json *many_groups = json_new_array(&arena);
    for (int i = 0; i < LONG_LIST; i++)
        json_append(many_groups, json_new_text(&arena, i + 1 < LONG_LIST ? "apps" : "batch"));

    const json *held =
        json_build(&arena, "[{verbs: ['*'], apiGroups: ['apps'], resources: ['*']}]");
    const json *wanted =
        json_build(&arena, "[{verbs: %j, apiGroups: %j, resources: %j, resourceNames: %j}]", list,
                   many_groups, list, list);
    permission gap;
    assert_false(rules_cover(&gap, rules_from_json(&arena, held), rules_from_json(&arena, wanted)));
    assert_string_equal(gap.values[RULE_GROUPS], "batch");
    arena_free(&arena);
}

typedef struct long_check {
    rule_list rules;
    bool is_covered;
    bool has_ended;
    bool was_overtaken;
} long_check;

static void overtake(void *argument) {
    long_check *self = argument;
    self->was_overtaken = !self->has_ended;
}

static void check_beside_another_task(void *argument) {
    long_check *self = argument;
    task_spawn(loop_current(), overtake, self);
    permission gap;
    self->is_covered = rules_cover(&gap, self->rules, self->rules);
    self->has_ended = true;
}

TEST(a_long_check_lets_the_rest_of_its_loop_run) {
    arena arena = {0};
    json *paths = json_new_array(&arena); /* patterns, which no index helps with */
    for (int i = 0; i < LONG_LIST; i++)
        json_append(paths, json_new_text(&arena, arena_printf(&arena, "/%d/*", i)));
    const json *rules = json_build(&arena, "[{verbs: ['get'], nonResourceURLs: %j}]", paths);

    long_check check = {rules_from_json(&arena, rules)};
    loop *only = NULL;
    assert_ok(loop_start(&only, "only"));
    call_on_loop(only, check_beside_another_task, &check);
    loop_finish(only);
    assert_true(check.is_covered);
    assert_true(check.was_overtaken);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_MEMORY(the_index_follows_every_change_while_others_ask),
        cmocka_unit_test(rules_cover_just_those_that_allow_no_more),
        cmocka_unit_test(a_gap_is_found_among_more_combinations_than_could_be_tried),
        cmocka_unit_test(a_long_check_lets_the_rest_of_its_loop_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
