/* The validation of pods and pod templates. A `path` is that of the value beside it. */
#pragma once

#include "hash_map.h"
#include "registry/kinds/addresses.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/pod/parts.h"
#include "registry/metadata.h"

/* What the containers of a pod may refer to. */
typedef struct pod_scope {
    const json *spec;
    hash_map volumes; /* the valid ones, by name */
    hash_map claims;  /* of spec.resourceClaims, by name */
} pod_scope;

/* check_pod.c */
void pod_validate(causes *found, operation *op, const json *pod, const json *old);
void check_pod_template(causes *found, const field_path *path, const json *template);
const char *name_check_trimmed(const char *text);

/* check_spec.c */
void check_pod_spec(causes *found, const field_path *path, const json *spec);

/* check_update.c. These take the whole pod. */
void check_pod_update(causes *found, const json *pod, const json *old);
void check_pod_resize(causes *found, const json *pod, const json *old);
void check_ephemeral_update(causes *found, const json *pod, const json *old);

/* check_status.c */
void check_pod_status(causes *found, const json *pod, const json *old);

/* check_containers.c, with the path of the spec */
void check_containers(causes *found, const field_path *path, const pod_scope *scope);

/* check_probes.c */
void check_probes(causes *found, const field_path *path, const json *container, const json *spec);

/* check_environment.c */
void check_environment(causes *found, const field_path *path, const json *container);
void check_downward_file(causes *found, const field_path *path, const json *file);

/* check_volumes.c, with the path of the spec. It fills scope->volumes. */
void check_volumes(causes *found, const field_path *path, pod_scope *scope);
const char *name_check_no_backsteps(const char *path);
const char *name_check_relative_path(const char *path);

/* check_mounts.c */
void check_mounts(causes *found, const field_path *path, const json *container,
                  const pod_scope *scope);

/* check_resources.c */
void check_container_resources(causes *found, const field_path *path, const json *resources,
                               const pod_scope *scope);
void check_overhead(causes *found, const field_path *path, const json *amounts);
void check_pod_resources(causes *found, const field_path *path, const json *spec);

/* check_security.c: of the pod and of its containers. */
void check_security(causes *found, const field_path *path, const json *spec);

/* check_placement.c */
void check_placement(causes *found, const field_path *path, const json *spec);
void check_toleration(causes *found, const field_path *path, const json *toleration);
void check_node_selector(causes *found, const field_path *path, const json *node_selector);

/* warnings.c. `path` is NULL for a pod. */
void warn_about_pod(operation *op, const field_path *path, const json *pod);
void warn_about_host_name(operation *op);
