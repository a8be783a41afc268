/* One write: who asks for what. The verbs all suspend, and their results live in the arena. */
#pragma once

#include "auth/user.h"
#include "registry/registry.h"
#include "registry/status.h"

/* What to do about unknown and repeated fields. */
typedef enum field_validation {
    FIELDS_WARN,
    FIELDS_IGNORE,
    FIELDS_STRICT,
} field_validation;

/* The request behind a write, for a trace. Zeroed if the server writes by itself. */
typedef struct arrival {
    int64_t monotonic_us;
    const char *verb;
    const char *agent;
} arrival;

typedef struct operation {
    registry *registry;
    arena *arena;
    const resource *resource;
    const char *subresource; /* each of these three is "" for none */
    const char *namespace;
    const char *name;

    const user *user;
    const char *manager;
    arrival arrival;
    int64_t timeout_ms; /* if above 0: no write begins later than this after the arrival */
    bool is_dry_run;
    bool is_post; /* the name comes from the object, not from the path */
    bool is_apply;
    field_validation validation;

    json *warnings; /* strings for the client, or NULL */
    /* The revisions of the store's keys that the hook `claim` has taken or relies on. The write
     * starts again if one of them changes first. */
    json *claims;
    const json *claims_in_use; /* the keys that the object had as the hook began, once looked up */
} operation;

/* A write by the server itself, which may do anything. */
operation operation_by_server(registry *registry, arena *arena, const resource *target,
                              const char *namespace, const char *name);

bool operation_is_by_server(const operation *self);

subject operation_subject(const operation *self);

void operation_warn(operation *self, const char *format, ...) LW_PRINTF(2, 3);

/* What a request's body holds: the resource's own kind, or a subresource's, such as Scale. */
typedef struct body_type {
    const char *api_version;
    const char *kind;
    const schema *schema;
    bool is_own;
} body_type;

body_type operation_body_type(const operation *self);

/* An object as it came. */
typedef struct document {
    json *value;
    json *duplicates;      /* the paths of repeated keys; may be NULL */
    json *unknown;         /* the paths of members that were passed over already; may be NULL */
    json *normal_parts;    /* members of `value` that are known to be normalised; may be NULL */
    bool is_from_protobuf; /* so decoding has normalised all of it */
} document;

typedef struct outcome {
    json *object;            /* as it now is, or last was, with managedFields folded; or a Status */
    int64_t stored_revision; /* if this very write stored `object`; otherwise 0 */
    bool was_created;
    bool was_deleted;
} outcome;

lw_error *registry_create(outcome *out, operation *op, document body);
lw_error *registry_replace(outcome *out, operation *op, document body);

typedef enum patch_type {
    PATCH_JSON,
    PATCH_MERGE,
    PATCH_STRATEGIC,
    PATCH_APPLY,
} patch_type;

lw_error *registry_patch(outcome *out, operation *op, patch_type type, document patch, bool force);

/* `options` is a valid DeleteOptions, or NULL. */
lw_error *registry_delete(outcome *out, operation *op, const json *options);

/* A 422 unless `options` is a valid DeleteOptions. */
lw_error *registry_check_delete_options(const json *options);

/* Deletes what is left of a scan. Objects that have gone by then are no error. */
struct scan;
lw_error *registry_delete_all(operation *op, struct scan targets, const json *options);
