/* The reviews: questions about who someone is and what they may do. Nothing is stored. */
#include "auth/authenticate.h"
#include "auth/authorize.h"
#include "registry/admission.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/kinds.h"
#include "registry/metadata.h"
#include "selector.h"

#define AUTHENTICATION "authentication.k8s.io"
#define AUTHORIZATION "authorization.k8s.io"

/* For a review that comes back with its answer in it. */
static void take_in(const operation *op, json *review) {
    for (const char *const *key = TEXT_LIST("uid", "creationTimestamp", "deletionTimestamp",
                                            "deletionGracePeriodSeconds", "selfLink");
         *key; key++)
        json_remove(json_get(review, "metadata"), *key);
    admission_record_fields(op, review, NULL);
}

/* Who someone is. */

static lw_error *review_token(json **out, operation *op, json *review) {
    const char *token = json_text_at(review, "spec.token");
    if (!*token)
        return status_bad_request("a TokenReview needs spec.token");
    take_in(op, review);

    bearer found = {0};
    lw_error *err = authenticate_token(&found, op->registry, op->arena, token,
                                       json_at(review, "spec.audiences"));
    json_set(review, "status",
             err ? json_build(op->arena, "{user: {}, error: %s}", lw_error_message(err))
                 : json_build(op->arena, "{authenticated: true, user: %j, audiences: %j}",
                              user_to_json(op->arena, &found.user), found.audiences));
    *out = review;
    return lw_error_ignore(err, LW_ERROR_UNAUTHORIZED);
}

static lw_error *review_self(json **out, operation *op, json *review) {
    json_set(review, "metadata",
             json_build(op->arena, "{creationTimestamp: %j}", json_now(op->arena)));
    json_set(review, "status",
             json_build(op->arena, "{userInfo: %j}", user_to_json(op->arena, op->user)));
    *out = review;
    return NULL;
}

/* Whether someone may do one thing. Roles know nothing of selectors, so those are only checked. */

static void check_requirement(causes *found, const field_path *path, const json *requirement,
                              bool is_label) {
    const char *name = json_text_at(requirement, "operator"); /* an unknown one is let through */
    const field_path *values_path = PATH_FIELD(path, "values");
    if (text_is_one_of(name, TEXT_LIST("In", "NotIn")))
        check_required(found, path, requirement, "values");
    if (text_is_one_of(name, TEXT_LIST("Exists", "DoesNotExist")) &&
        json_has(requirement, "values"))
        cause_forbidden(found, values_path, "%s takes no values", name);
    if (!is_label) {
        check_required(found, path, requirement, "key");
        return;
    }
    check_member_name(found, path, requirement, "key", name_check_qualified);
    JSON_EACH_ITEM(value, json_get(requirement, "values"))
        check_name(found, PATH_INDEX(values_path, value_index), json_text(value),
                   name_check_label_value);
}

static void check_selector(causes *found, const field_path *path, const json *given,
                           bool is_label) {
    if (!given)
        return;
    if (!json_has(given, "rawSelector"))
        check_required(found, path, given, "requirements");
    else if (json_has(given, "requirements"))
        cause_invalid(found, PATH_FIELD(path, "rawSelector"), json_get(given, "rawSelector"),
                      "may not be given beside requirements");
    JSON_EACH_ITEM(each, json_get(given, "requirements"))
        check_requirement(found, PATH_INDEX(PATH_FIELD(path, "requirements"), each_index), each,
                          is_label);
}

static void check_question(causes *found, const operation *op, const json *spec) {
    const json *resource = json_get(spec, "resourceAttributes");
    const json *other = json_get(spec, "nonResourceAttributes");
    const field_path *spec_path = PATH_FIELD(NULL, "spec");
    const field_path *path = PATH_FIELD(spec_path, "resourceAttributes");
    const field_path *other_path = PATH_FIELD(spec_path, "nonResourceAttributes");
    if (!resource == !other)
        cause_invalid(found, resource ? other_path : path, other,
                      "exactly one of resourceAttributes and nonResourceAttributes must be given");
    check_selector(found, PATH_FIELD(path, "fieldSelector"), json_get(resource, "fieldSelector"),
                   false);
    check_selector(found, PATH_FIELD(path, "labelSelector"), json_get(resource, "labelSelector"),
                   true);
    if (!*op->namespace)
        return;

    const char *namespace = json_text_at(resource, "namespace");
    if (resource && !text_equal(namespace, op->namespace))
        cause_invalid_text(found, PATH_FIELD(path, "namespace"), namespace,
                           "must match metadata.namespace");
    if (other)
        cause_invalid(found, other_path, other, "a local review is about a resource");
}

static lw_error *check_access_review(const operation *op, const json *review, const user *who) {
    causes found = {op->arena};
    check_question(&found, op, json_get(review, "spec"));
    if (!*who->name && !who->groups[0])
        cause_invalid_text(&found, PATH_FIELD(PATH_FIELD(NULL, "spec"), "user"), "",
                           "a user or a group must be given");

    json *metadata = json_clone(op->arena, json_get(review, "metadata"));
    json_remove(metadata, "managedFields");
    json_remove(metadata, "namespace");
    if (json_count(metadata) > 0)
        cause_invalid(&found, PATH_FIELD(NULL, "metadata"), metadata, "must be empty");
    return causes_to_error(&found, (subject){AUTHORIZATION, "", ""});
}

static bool is_unreadable(const json *given, bool is_label) {
    JSON_EACH_ITEM(each, json_get(given, "requirements")) {
        const char *name = json_text_at(each, "operator");
        bool is_set = text_is_one_of(name, TEXT_LIST("In", "NotIn"));
        if (is_label ? !is_set && !text_is_one_of(name, TEXT_LIST("Exists", "DoesNotExist"))
                     : !is_set || json_count(json_get(each, "values")) != 1)
            return true;
    }
    if (!json_has(given, "rawSelector"))
        return false;
    selector parsed = {0};
    lw_error *err = (is_label ? selector_parse_labels : selector_parse_fields)(
        &parsed, given->arena, json_text_at(given, "rawSelector"));
    bool has_failed = err != NULL;
    lw_error_free(err);
    return has_failed;
}

static access_request read_question(const json *spec, const user *who) {
    const json *resource = json_get(spec, "resourceAttributes");
    return (access_request){
        .user = who,
        .verb = json_text_at(resource ? resource : json_get(spec, "nonResourceAttributes"), "verb"),
        .path = resource ? NULL : json_text_at(spec, "nonResourceAttributes.path"),
        .group = json_text_at(resource, "group"),
        .version = json_text_at(resource, "version"),
        .resource = json_text_at(resource, "resource"),
        .subresource = json_text_at(resource, "subresource"),
        .namespace = json_text_at(resource, "namespace"),
        .name = json_text_at(resource, "name"),
    };
}

static lw_error *review_access(json **out, operation *op, json *review, const user *who) {
    take_in(op, review);
    lw_error *err = check_access_review(op, review, who);
    if (err)
        return err;

    const access_request question = read_question(json_get(review, "spec"), who);
    const char *reason = NULL;
    bool is_allowed = access_explain(&reason, op->arena, op->registry->policy, &question);
    json *status = json_build(op->arena, "{allowed: %b, reason: %s}", is_allowed, reason);
    if (is_unreadable(json_at(review, "spec.resourceAttributes.fieldSelector"), false) ||
        is_unreadable(json_at(review, "spec.resourceAttributes.labelSelector"), true))
        json_set_text(status, "evaluationError", "a selector could not be read, and was ignored");
    json_set(review, "status", status);
    *out = review;
    return NULL;
}

static lw_error *review_own_access(json **out, operation *op, json *review) {
    return review_access(out, op, review, op->user);
}

static lw_error *review_subject_access(json **out, operation *op, json *review) {
    const user who = {
        .name = json_text_at(review, "spec.user"),
        .groups = groups_from_json(op->arena, json_at(review, "spec.groups")),
    };
    return review_access(out, op, review, &who);
}

/* All that the asker may do. */

static lw_error *review_own_rules(json **out, operation *op, json *review) {
    const char *namespace = json_text_at(review, "spec.namespace");
    if (!*namespace)
        return status_bad_request("a SelfSubjectRulesReview needs spec.namespace");

    holdings held = access_list(op->arena, op->registry->policy, op->user, namespace);
    json *status = json_build(
        op->arena,
        "{resourceRules: null, nonResourceRules: null, incomplete: false, evaluationError: %s}",
        held.problems);
    JSON_EACH_ITEM(rule, held.rules) {
        const char *list = json_has(rule, "resources") ? "resourceRules" : "nonResourceRules";
        json_append(json_ensure_array(status, list), rule);
    }
    json_set(review, "metadata", json_new_object(op->arena));
    json_set(review, "spec", json_new_object(op->arena));
    json_set(review, "status", status);
    *out = review;
    return NULL;
}

#define REVIEW(api_group, review_kind, answer)                                                     \
    {                                                                                              \
        .group = (api_group), .kind = (review_kind), .actions = (const action[]) {                 \
            {"", answer}, {                                                                        \
                0                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

const kind_rules token_review_rules = REVIEW(AUTHENTICATION, "TokenReview", review_token);
const kind_rules self_review_rules = REVIEW(AUTHENTICATION, "SelfSubjectReview", review_self);
const kind_rules access_review_rules =
    REVIEW(AUTHORIZATION, "SubjectAccessReview", review_subject_access);
const kind_rules local_access_review_rules =
    REVIEW(AUTHORIZATION, "LocalSubjectAccessReview", review_subject_access);
const kind_rules self_access_review_rules =
    REVIEW(AUTHORIZATION, "SelfSubjectAccessReview", review_own_access);
const kind_rules self_rules_review_rules =
    REVIEW(AUTHORIZATION, "SelfSubjectRulesReview", review_own_rules);
