#include "auth/impersonate.h"

#include "net/url.h"

#define HEADER_USER "impersonate-user"
#define HEADER_GROUP "impersonate-group"
#define HEADER_UID "impersonate-uid"
#define HEADER_EXTRA_PREFIX "impersonate-extra-"
#define AUTHENTICATION_GROUP "authentication.k8s.io"

typedef struct disguise {
    policy *policy;
    const user *wearer;
    arena *arena;
    const http_request *request;
    user result;
} disguise;

bool impersonation_lacks_user(const exchange *exchange) {
    const http_request *request = exchange_request(exchange);
    for (size_t i = 0; i < request->header_count; i++) {
        const http_header *header = &request->headers[i];
        if (text_equal(header->name, HEADER_GROUP) ||
            text_starts_with(header->name, HEADER_EXTRA_PREFIX) ||
            (text_equal(header->name, HEADER_UID) && *header->value))
            return text_is_empty(exchange_header(exchange, HEADER_USER));
    }
    return false;
}

static access_request leave_for(const disguise *self, const char *group, const char *resource,
                                const char *name) {
    return (access_request){self->wearer, "impersonate", NULL, group, "v1", resource, "", "", name};
}

static lw_error *take_name(disguise *self, const char *name) {
    access_request leave = leave_for(self, "", "users", name);
    self->result.name = name;
    if (account_split_user_name(&leave.namespace, &leave.name, self->arena, name)) {
        leave.resource = "serviceaccounts";
        self->result.groups = account_groups(self->arena, leave.namespace);
    }
    return authorize(self->policy, &leave);
}

/* Groups that are asked for replace those of a service account. */
static lw_error *take_groups(disguise *self) {
    json *names = json_new_array(self->arena);
    for (size_t i = 0; i < self->request->header_count; i++) {
        const http_header *header = &self->request->headers[i];
        if (!text_equal(header->name, HEADER_GROUP))
            continue;
        const json *name = json_append(names, json_new_text(self->arena, header->value));
        const access_request leave = leave_for(self, "", "groups", name->text);
        lw_error *err = authorize(self->policy, &leave);
        if (err)
            return err;
    }
    if (json_count(names) > 0)
        self->result.groups = groups_from_json(self->arena, names);
    return NULL;
}

/* A header's name has no room for a slash, so keys are percent-encoded. */
static const char *extra_key(arena *arena, const char *encoded) {
    buffer decoded = {0};
    bool is_encoded = url_decode(&decoded, bytes_of(encoded), false);
    const json *key =
        json_new_text_from_bytes(arena, is_encoded ? buffer_bytes(&decoded) : bytes_of(encoded));
    buffer_free(&decoded);
    return json_text(key);
}

static lw_error *take_extras(disguise *self) {
    json *extra = json_new_object(self->arena);
    for (size_t i = 0; i < self->request->header_count; i++) {
        const http_header *header = &self->request->headers[i];
        if (!text_starts_with(header->name, HEADER_EXTRA_PREFIX))
            continue;
        const char *key = extra_key(self->arena, header->name + strlen(HEADER_EXTRA_PREFIX));
        access_request leave = leave_for(self, AUTHENTICATION_GROUP, "userextras", header->value);
        leave.subresource = key;
        lw_error *err = authorize(self->policy, &leave);
        if (err)
            return err;
        if (!json_get(extra, key))
            json_set(extra, key, json_new_array(self->arena));
        json_append(json_get(extra, key), json_new_text(self->arena, header->value));
        self->result.extra = extra;
    }
    return NULL;
}

static lw_error *take_uid(disguise *self, const char *uid) {
    if (text_is_empty(uid))
        return NULL;
    self->result.uid = uid;
    const access_request leave = leave_for(self, AUTHENTICATION_GROUP, "uids", uid);
    return authorize(self->policy, &leave);
}

lw_error *impersonate(user *who, exchange *exchange, policy *policy) {
    const char *name = exchange_header(exchange, HEADER_USER);
    if (text_is_empty(name))
        return NULL;

    disguise self = {policy, who, exchange_arena(exchange), exchange_request(exchange)};
    lw_error *err = take_name(&self, name);
    if (!err)
        err = take_groups(&self);
    if (!err)
        err = take_extras(&self);
    if (!err)
        err = take_uid(&self, exchange_header(exchange, HEADER_UID));
    if (err)
        return err;

    if (text_equal(name, USER_ANONYMOUS))
        user_join_group(&self.result, self.arena, GROUP_UNAUTHENTICATED);
    else if (!text_is_one_of(GROUP_UNAUTHENTICATED, self.result.groups))
        user_join_group(&self.result, self.arena, GROUP_AUTHENTICATED);
    *who = self.result;
    return NULL;
}
