/* Who a request acts as. */
#pragma once

#include "json/json.h"

#define USER_ANONYMOUS "system:anonymous"
#define USER_LISTWATCH "system:listwatch"
#define GROUP_AUTHENTICATED "system:authenticated"
#define GROUP_UNAUTHENTICATED "system:unauthenticated"
#define GROUP_MASTERS "system:masters"
#define EXTRA_CREDENTIAL_ID "authentication.kubernetes.io/credential-id"

typedef struct user {
    const char *name;
    const char *uid;           /* or NULL */
    const char *const *groups; /* ends with NULL */
    const json *extra;         /* an object of arrays of strings, or NULL */
} user;

/* Unless the user is in it already. */
void user_join_group(user *self, arena *arena, const char *group);

/* From an array of strings, which it borrows. */
const char *const *groups_from_json(arena *arena, const json *names);

/* As a UserInfo. */
json *user_to_json(arena *arena, const user *self);

/* system:serviceaccount:NAMESPACE:NAME */
const char *account_user_name(arena *arena, const char *namespace, const char *name);

/* False, with the results left alone, if it is no service account's name. */
bool account_split_user_name(const char **namespace, const char **name, arena *arena,
                             const char *user_name);

/* The groups that the service accounts of a namespace are in. */
const char *const *account_groups(arena *arena, const char *namespace);
