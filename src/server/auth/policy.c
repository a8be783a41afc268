/* The index mirrors a snapshot of each of four collections. Whoever finds one out of date applies
 * the difference, so a change costs the parsing of what changed, and a decision one lookup for each
 * of the user's groups.
 *
 * Lock order: policy.lock, then a collection's. */
#include "auth/policy.h"

#include "alloc.h"
#include "cache/snapshot.h"
#include "hash_map.h"
#include "list.h"

#include <pthread.h>

enum {
    MIRROR_COUNT = 4,
    MARK_USER = 'u',
    MARK_GROUP = 'g',
};

typedef struct role {
    arena arena;
    const json *source;
    rule_list rules;
} role;

/* A user or a group, in one namespace or across the cluster. */
typedef struct holder {
    char *key;
    list memberships;
} holder;

typedef struct membership {
    list link;
    holder *holder;
    const struct binding *binding;
    char *description;
} membership;

typedef struct binding {
    const char *key;
    char *role_key;
    size_t member_count;
    membership members[];
} binding;

typedef struct mirror {
    collection *source;
    record_visitor *add;
    record_visitor *remove;
    snapshot *seen;
    int64_t last_change;
} mirror;

/* Roles and bindings go by their records' keys, which the snapshots keep alive. Only the namespaced
 * ones have a slash in them, so both scopes share a map. */
struct policy {
    pthread_rwlock_t lock;
    mirror mirrors[MIRROR_COUNT];
    hash_map roles;
    hash_map bindings;
    hash_map holders;
};

static void add_role(const record *added, void *context) {
    policy *self = context;
    arena scratch = {0};
    role *entry = ALLOC(role);
    entry->source = json_clone(&entry->arena, json_get(record_parse(added, &scratch), "rules"));
    entry->rules = rules_from_json(&entry->arena, entry->source);
    hash_map_put(&self->roles, record_key(added), entry);
    arena_free(&scratch);
}

static void remove_role(const record *removed, void *context) {
    policy *self = context;
    role *entry = hash_map_remove(&self->roles, record_key(removed));
    arena_free(&entry->arena);
    alloc_free(entry);
}

static const char *write_holder_key(buffer *key, char mark, const char *namespace,
                                    const char *name) {
    key->length = 0;
    buffer_append_char(key, mark);
    buffer_append_text(key, namespace);
    buffer_append_char(key, '/');
    buffer_append_text(key, name);
    return buffer_text(key);
}

static holder *ensure_holder(policy *self, char mark, const char *namespace, const char *name) {
    buffer key = {0};
    holder *entry = hash_map_get(&self->holders, write_holder_key(&key, mark, namespace, name));
    if (!entry) {
        entry = ALLOC(holder);
        entry->key = alloc_string(buffer_text(&key));
        list_init(&entry->memberships);
        hash_map_put(&self->holders, entry->key, entry);
    }
    buffer_free(&key);
    return entry;
}

static char *describe(const json *object, const char *subject_kind, const char *subject_name) {
    const char *namespace = json_text_at(object, "metadata.namespace");
    return alloc_string(
        arena_printf(object->arena, "%sRoleBinding \"%s%s%s\" of %s \"%s\" to %s \"%s\"",
                     *namespace ? "" : "Cluster", json_text_at(object, "metadata.name"),
                     *namespace ? "/" : "", namespace, json_text_at(object, "roleRef.kind"),
                     json_text_at(object, "roleRef.name"), subject_kind, subject_name));
}

static void add_member(policy *self, binding *entry, const json *object, const json *subject) {
    const char *namespace = json_text_at(object, "metadata.namespace");
    const char *kind = json_text_at(subject, "kind");
    const char *name = json_text_at(subject, "name");
    const char *shown_name = name;
    if (text_equal(kind, "ServiceAccount")) {
        const char *home = json_text_at(subject, "namespace");
        home = *home ? home : namespace;
        shown_name = arena_printf(object->arena, "%s/%s", name, home);
        name = account_user_name(object->arena, home, name);
    }

    membership *member = &entry->members[entry->member_count++];
    char mark = text_equal(kind, "Group") ? MARK_GROUP : MARK_USER;
    member->holder = ensure_holder(self, mark, namespace, name);
    member->binding = entry;
    member->description = describe(object, kind, shown_name);
    list_append(&member->holder->memberships, &member->link);
}

static void add_binding(const record *added, void *context) {
    policy *self = context;
    arena scratch = {0};
    const json *object = record_parse(added, &scratch);
    const json *subjects = json_get(object, "subjects");
    const char *role_key = json_text_at(object, "roleRef.name");
    if (text_equal(json_text_at(object, "roleRef.kind"), "Role"))
        role_key =
            arena_printf(&scratch, "%s/%s", json_text_at(object, "metadata.namespace"), role_key);

    binding *entry = alloc_zeroed(1, sizeof *entry + json_count(subjects) * sizeof(membership));
    entry->key = record_key(added);
    entry->role_key = alloc_string(role_key);
    JSON_EACH_ITEM(subject, subjects)
        add_member(self, entry, object, subject);
    hash_map_put(&self->bindings, entry->key, entry);
    arena_free(&scratch);
}

static void remove_binding(const record *removed, void *context) {
    policy *self = context;
    binding *entry = hash_map_remove(&self->bindings, record_key(removed));
    for (size_t i = 0; i < entry->member_count; i++) {
        membership *member = &entry->members[i];
        list_remove(&member->link);
        alloc_free(member->description);
        if (list_is_empty(&member->holder->memberships)) {
            hash_map_remove(&self->holders, member->holder->key);
            alloc_free(member->holder->key);
            alloc_free(member->holder);
        }
    }
    alloc_free(entry->role_key);
    alloc_free(entry);
}

/* Takes `next`, which may be NULL. */
static void move_mirror(policy *self, mirror *each, snapshot *next) {
    snapshot_visit_difference(each->seen, next, each->remove, self);
    snapshot_visit_difference(next, each->seen, each->add, self);
    snapshot_free(each->seen);
    each->seen = next;
}

static bool is_current(const policy *self) {
    for (size_t i = 0; i < MIRROR_COUNT; i++) {
        if (self->mirrors[i].last_change != collection_last_change(self->mirrors[i].source))
            return false;
    }
    return true;
}

static void catch_up(policy *self) {
    for (size_t i = 0; i < MIRROR_COUNT; i++) {
        mirror *each = &self->mirrors[i];
        each->last_change = collection_last_change(each->source); /* first, so as to miss none */
        move_mirror(self, each, snapshot_now(each->source));
    }
}

policy *policy_new(policy_sources sources) {
    policy *self = ALLOC(policy);
    *self = (policy){.mirrors = {
                         {sources.roles, add_role, remove_role, NULL, -1},
                         {sources.cluster_roles, add_role, remove_role, NULL, -1},
                         {sources.bindings, add_binding, remove_binding, NULL, -1},
                         {sources.cluster_bindings, add_binding, remove_binding, NULL, -1},
                     }};
    pthread_rwlock_init(&self->lock, NULL);
    return self;
}

void policy_free(policy *self) {
    if (!self)
        return;
    for (size_t i = 0; i < MIRROR_COUNT; i++)
        move_mirror(self, &self->mirrors[i], NULL);
    hash_map_free(&self->roles);
    hash_map_free(&self->bindings);
    hash_map_free(&self->holders);
    pthread_rwlock_destroy(&self->lock);
    alloc_free(self);
}

typedef struct walk {
    const policy *policy;
    const user *who;
    grant_visitor *visit;
    void *context;
    buffer key;
} walk;

static bool visit_holder(walk *self, char mark, const char *namespace, const char *name) {
    holder *found =
        hash_map_get(&self->policy->holders, write_holder_key(&self->key, mark, namespace, name));
    if (!found)
        return false;
    LIST_EACH(link, &found->memberships) {
        const membership *member = CONTAINER_OF(link, membership, link);
        const role *given = hash_map_get(&self->policy->roles, member->binding->role_key);
        grant each = {member->binding->key, member->binding->role_key, member->description,
                      .is_role_missing = !given};
        if (given) {
            each.role_rules = given->source;
            each.rules = given->rules;
        }
        if (self->visit(&each, self->context))
            return true;
    }
    return false;
}

static bool visit_scope(walk *self, const char *namespace) {
    if (visit_holder(self, MARK_USER, namespace, self->who->name))
        return true;
    for (const char *const *group = self->who->groups; group && *group; group++) {
        if (visit_holder(self, MARK_GROUP, namespace, *group))
            return true;
    }
    return false;
}

bool policy_visit(policy *self, const user *who, const char *namespace, grant_visitor *visit,
                  void *context) {
    pthread_rwlock_rdlock(&self->lock);
    if (!is_current(self)) {
        pthread_rwlock_unlock(&self->lock);
        pthread_rwlock_wrlock(&self->lock);
        catch_up(self);
    }
    /* A review may ask about any text, and a slash would make the key that of another holder. */
    bool is_namespace = *namespace && !strchr(namespace, '/');
    walk state = {self, who, visit, context};
    bool has_ended = visit_scope(&state, "") || (is_namespace && visit_scope(&state, namespace));
    pthread_rwlock_unlock(&self->lock);
    buffer_free(&state.key);
    return has_ended;
}
