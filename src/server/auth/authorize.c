#include "auth/authorize.h"

#include "registry/status.h"

typedef struct inquiry {
    permission wanted;
    arena *arena;       /* NULL if no reason is asked for */
    const char *reason; /* for allowing it */
    json *missing;      /* a sentence for each missing role, as keys */
    json *rules;
    json *listed; /* the bindings whose rules those are, as keys */
} inquiry;

static void note_if_missing(inquiry *self, const grant *each) {
    if (!each->is_role_missing)
        return;
    const char *slash = strchr(each->role, '/');
    json_set_boolean(self->missing,
                     arena_printf(self->arena, "%s." RBAC_GROUP " \"%s\" not found",
                                  slash ? "role" : "clusterrole", slash ? slash + 1 : each->role),
                     true);
}

static const char *describe_missing(const inquiry *self) {
    buffer text = {0};
    JSON_EACH_MEMBER(sentence, self->missing)
        buffer_printf(&text, "%s%s", text.length > 0 ? ", " : "", sentence->key);
    const char *whole = arena_printf(self->arena, json_count(self->missing) > 1 ? "[%s]" : "%s",
                                     buffer_text(&text));
    buffer_free(&text);
    return text_or_null(whole);
}

static bool allows(const grant *each, void *context) {
    inquiry *self = context;
    bool is_allowed = rules_allow(each->rules, &self->wanted);
    if (self->arena && is_allowed)
        self->reason = arena_printf(self->arena, "allowed by %s", each->description);
    else if (self->arena)
        note_if_missing(self, each);
    return is_allowed;
}

static bool decide(inquiry *self, policy *policy, const access_request *request) {
    if (text_is_one_of(GROUP_MASTERS, request->user->groups))
        return true;

    const char **values = self->wanted.values;
    values[RULE_VERBS] = request->verb;
    values[RULE_PATHS] = request->path;
    if (request->path)
        return policy_visit(policy, request->user, "", allows, self);

    buffer both = {0};
    if (*request->subresource)
        buffer_printf(&both, "%s/%s", request->resource, request->subresource);
    values[RULE_GROUPS] = request->group;
    values[RULE_RESOURCES] = both.length > 0 ? buffer_text(&both) : request->resource;
    values[RULE_NAMES] = request->name;
    bool is_allowed = policy_visit(policy, request->user, request->namespace, allows, self);
    buffer_free(&both);
    return is_allowed;
}

bool access_is_allowed(policy *policy, const access_request *request) {
    return decide(&(inquiry){0}, policy, request);
}

bool access_explain(const char **reason, arena *arena, policy *policy,
                    const access_request *request) {
    inquiry self = {.arena = arena, .missing = json_new_object(arena)};
    bool is_allowed = decide(&self, policy, request);
    const char *why = is_allowed ? self.reason : describe_missing(&self);
    *reason = why ? arena_printf(arena, "RBAC: %s", why) : NULL;
    return is_allowed;
}

static lw_error *refuse(const access_request *request, const char *remark) {
    if (request->path)
        return status_forbidden((subject){0}, "User \"%s\" cannot %s path \"%s\"%s",
                                request->user->name, request->verb, request->path, remark);

    bool is_namespaced = *request->namespace;
    return status_forbidden(
        (subject){request->group, request->resource, request->name},
        "User \"%s\" cannot %s resource \"%s%s%s\" in API group \"%s\" %s%s%s%s",
        request->user->name, request->verb, request->resource, *request->subresource ? "/" : "",
        request->subresource, request->group,
        is_namespaced ? "in the namespace \"" : "at the cluster scope", request->namespace,
        is_namespaced ? "\"" : "", remark);
}

lw_error *authorize(policy *policy, const access_request *request) {
    if (access_is_allowed(policy, request))
        return NULL;
    arena scratch = {0};
    const char *reason = NULL;
    lw_error *err = NULL;
    if (!access_explain(&reason, &scratch, policy, request))
        err = refuse(request, reason ? arena_printf(&scratch, ": %s", reason) : "");
    arena_free(&scratch);
    return err;
}

static bool collect(const grant *each, void *context) {
    inquiry *self = context;
    if (json_get(self->listed, each->role))
        return false; /* a role counts once, however often it is bound */
    json_set_boolean(self->listed, each->role, true);
    note_if_missing(self, each);
    JSON_EACH_ITEM(rule, each->role_rules)
        json_append(self->rules, json_clone(self->arena, rule));
    return false;
}

holdings access_list(arena *arena, policy *policy, const user *who, const char *namespace) {
    inquiry self = {
        .arena = arena,
        .missing = json_new_object(arena),
        .rules = json_new_array(arena),
        .listed = json_new_object(arena),
    };
    policy_visit(policy, who, namespace, collect, &self);
    return (holdings){self.rules, describe_missing(&self)};
}
