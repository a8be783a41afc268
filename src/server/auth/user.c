#include "auth/user.h"

#include "names.h"

#define ACCOUNT_PREFIX "system:serviceaccount:"
#define GROUP_ACCOUNTS "system:serviceaccounts"

void user_join_group(user *self, arena *arena, const char *group) {
    if (text_is_one_of(group, self->groups))
        return;
    size_t count = 0;
    while (self->groups && self->groups[count])
        count++;
    const char **groups = arena_zeroed(arena, count + 2, sizeof *groups);
    for (size_t i = 0; i < count; i++)
        groups[i] = self->groups[i];
    groups[count] = group;
    self->groups = groups;
}

const char *const *groups_from_json(arena *arena, const json *names) {
    const char **groups = arena_zeroed(arena, json_count(names) + 1, sizeof *groups);
    JSON_EACH_ITEM(name, names)
        groups[name_index] = json_text(name);
    return groups;
}

json *user_to_json(arena *arena, const user *self) {
    json *info = json_build(arena, "{username: %s, uid: %s, extra: %j}", text_or_null(self->name),
                            text_or_null(self->uid), json_clone(arena, self->extra));
    for (const char *const *group = self->groups; group && *group; group++)
        json_append(json_ensure_array(info, "groups"), json_new_text(arena, *group));
    return info;
}

const char *account_user_name(arena *arena, const char *namespace, const char *name) {
    return arena_printf(arena, ACCOUNT_PREFIX "%s:%s", namespace, name);
}

bool account_split_user_name(const char **namespace, const char **name, arena *arena,
                             const char *user_name) {
    if (!text_starts_with(user_name, ACCOUNT_PREFIX))
        return false;
    char *rest = arena_string(arena, user_name + strlen(ACCOUNT_PREFIX));
    const char *first = strsep(&rest, ":");
    if (!rest || name_check_dns_label(first) || name_check_dns_subdomain(rest))
        return false;
    *namespace = first;
    *name = rest;
    return true;
}

const char *const *account_groups(arena *arena, const char *namespace) {
    return groups_from_json(arena,
                            json_build(arena, "[%s, %s]", GROUP_ACCOUNTS,
                                       arena_printf(arena, GROUP_ACCOUNTS ":%s", namespace)));
}
