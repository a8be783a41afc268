/* What is special about a kind. Zero is the usual behaviour, so a kind names only its exceptions.
 *
 * A write goes through the hooks in this order:
 *
 *     set_defaults, (managedFields), admit, prepare, validate, claim, (the store), release,
 *     after_write
 *
 * `old` is NULL on create. Objects are normalised, in the version of the request. `admit` to
 * `claim` run with the object's key locked, perhaps more than once, and for dry runs too. */
#pragma once

#include "registry/causes.h"
#include "registry/operation.h"

/* Where a kind with a scale subresource keeps its parts, as dotted paths. */
typedef struct scale_paths {
    const char *wanted;
    const char *actual;
    const char *selector; /* a LabelSelector, a map of labels or a selector's text; may be NULL */
} scale_paths;

/* A subresource whose body is the whole object, of which a write changes only part. */
typedef struct partial_update {
    const char *subresource;
    const char *const *kept;    /* dotted paths that stay as they were */
    const char *const *unowned; /* that the writer never comes to own; NULL for the same */
} partial_update;

/* A POST that stores no object of its own kind: a binding, an eviction, a review. */
typedef struct action {
    const char *subresource; /* "" for the resource itself */
    lw_error *(*run)(json **out, operation *op, json *body);
} action;

typedef struct table_column {
    const char *name;
    const char *type;   /* NULL for "string" */
    const char *format; /* may be NULL */
    int priority;       /* above 0, only for -o wide */
    const char *description;
} table_column;

typedef struct field_alias {
    const char *name;
    const char *stored_name;
} field_alias;

/* Each array ends with an entry whose first member is NULL. */
typedef struct kind_rules {
    const char *group;
    const char *kind;
    const char *version; /* NULL for all */

    /* Writing. */
    name_check *check_name;        /* NULL for a DNS subdomain */
    bool allows_bare_finalizers;   /* names without a domain */
    bool creates_on_update;        /* PUT makes a missing object */
    bool needs_version;            /* PUT without a resourceVersion is refused */
    bool keeps_status_on_create;   /* otherwise a kind with a status subresource starts with none */
    bool expires;                  /* as Events do */
    const char *const *generation; /* dotted paths whose change raises it; NULL if it has none */
    const partial_update *partials; /* without an entry, "" keeps status and "status" keeps spec */
    const action *actions;
    const scale_paths *scale;

    /* In place of schema_normalize(), with the same contract. The kind and apiVersion stay. */
    lw_error *(*normalize)(const resource *self, json *object, json *unknown);
    /* In place of that for the result of an apply, if it differs. */
    lw_error *(*normalize_applied)(const resource *self, json *object);
    void (*set_defaults)(json *object);
    /* May suspend, read other objects, change this one, and refuse. */
    lw_error *(*admit)(operation *op, json *object, const json *old);
    /* Fills in what the server owns. The parts that a write may not change are already put back. */
    void (*prepare)(operation *op, json *object, const json *old);
    /* All but the metadata. */
    void (*validate)(causes *found, operation *op, const json *object, const json *old);
    /* For an object that is valid. May suspend, change it, and refuse. */
    lw_error *(*claim)(operation *op, json *object, const json *old);
    /* May suspend. After any write or deletion, even a failed one, with the key still locked: gives
     * back what was claimed and is not in use. */
    void (*release)(operation *op, const json *old);
    /* After a commit, before the reply; the key is unlocked. `object` is NULL after a deletion. */
    void (*after_write)(operation *op, const json *object, const json *old);

    /* Deleting. */
    bool returns_deleted;    /* the object rather than a Status */
    bool orphans_by_default; /* with no propagation policy */
    bool has_no_dependents;  /* propagation policies add no finalizer */
    /* May refuse a DELETE, or warn. For a collection, the name is "". `options` may be NULL. */
    lw_error *(*admit_deletion)(operation *op, const json *options);
    /* Makes deletion graceful. `asked` is negative if the client named no period. */
    int64_t (*grace_period)(const json *object, int64_t asked);
    /* Makes the first DELETE only mark the object, which this may change further, or refuse. */
    lw_error *(*begin_deletion)(operation *op, json *object);
    /* True while something other than metadata.finalizers keeps a marked object. */
    bool (*holds_deletion)(const json *object);

    /* Reading. */
    const char *deprecation; /* a warning for every request */
    const selectable_field *fields;
    const field_alias *field_aliases; /* for a version that is stored as another */
    const table_column *columns;      /* NULL for the name and the time of creation */
    void (*fill_row)(json *cells, const json *object, const resource *self);
    json *(*row_conditions)(const json *object); /* may return NULL */
    /* Suspends. Appends the objects of a resource that is listed but not stored. */
    lw_error *(*compute_items)(json *items, registry *registry);

    /* For a schema that may have changed since the object was stored: prunes and defaults it, and
     * returns false if it did not touch it. */
    bool (*refresh)(const resource *self, json *object);

    /* For a version that is stored as another. Both may edit their argument. The result of
     * to_stored has the stored kind and apiVersion. */
    json *(*from_stored)(const resource *self, json *object);
    json *(*to_stored)(const resource *self, json *object);
    /* For a kind whose versions are not built in. Borrowed from `self`; NULL if there is none. */
    const resource *(*find_version)(const resource *self, const char *api_version);

    /* Starting. */
    /* Appends the objects of this kind that every cluster has. Missing ones are created. */
    void (*list_fixtures)(json *objects, const registry *registry);
    /* For one that exists: gives it back what it has lost, and returns whether that was anything.
     */
    bool (*mend_fixture)(json *stored, const json *fixture);
    /* Suspends. After the fixtures, before any request. */
    lw_error *(*start)(registry *registry);
} kind_rules;
