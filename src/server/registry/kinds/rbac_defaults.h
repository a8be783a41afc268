/* The notation of rbac_default_table.c. A list is one string with commas in it, so "" is the list
 * that holds the core group; NULL is no list. Each array ends with a zeroed entry. */
#pragma once

typedef struct default_rule {
    const char *verbs;
    const char *groups;
    const char *resources;
    const char *names;
    const char *urls;
} default_rule;

#define RULES(...) .rules = ((const default_rule[]){__VA_ARGS__, {0}})

typedef struct default_role {
    const char *name;
    const char *namespace;  /* NULL for a cluster role */
    const char *part_of;    /* X, if it has the label aggregate-to-X */
    const char *aggregates; /* X, if it selects that label */
    const default_rule *rules;
} default_role;

typedef struct default_binding {
    const char *name;
    const char *namespace; /* NULL for a cluster role binding. The role has the same scope */
    const char *role;      /* NULL if it has the same name */
    const char *users;
    const char *groups;
    const char *accounts; /* each is namespace/name */
} default_binding;

extern const default_role default_roles[];
extern const default_binding default_bindings[];
