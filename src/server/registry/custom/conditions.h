/* A CRD's status: the names that it was granted, and its conditions. */
#pragma once

#include "registry/operation.h"

#define APPROVAL_ANNOTATION "api-approved.kubernetes.io"
#define CLEANUP_FINALIZER "customresourcecleanup.apiextensions.k8s.io"

bool crd_condition_is_true(const json *crd, const char *type);

/* The time of transition changes only with `is_true`. */
void crd_set_condition(json *crd, const char *type, bool is_true, const char *reason,
                       const char *message);

/* The groups of the Kubernetes project need an annotation that says who approved them. */
typedef enum approval {
    APPROVAL_NOT_NEEDED,
    APPROVAL_GIVEN,
    APPROVAL_WAIVED,
    APPROVAL_MISSING,
    APPROVAL_MALFORMED,
} approval;

approval crd_approval(const json *crd);

/* Brings the status in line with the rest. `taken` is an array of the accepted names of each CRD in
 * the group, this one too. It reads only the annotations, spec.group and spec.names. */
void crd_update_status(json *crd, const json *taken);

/* Suspends. Writes what `change` makes of a CRD to its status subresource, as the server. */
typedef void crd_change(json *crd, const void *context);
lw_error *crd_write_status(registry *registry, const char *name, const char *uid,
                           crd_change *change, const void *context);
