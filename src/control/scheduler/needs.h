/* A pod's needs are all that bears on where it may run, or on what may run beside it. The pods of
 * one template have equal needs, so the scheduler does most of its work once for all of them.
 *
 *     metadata     namespace and labels, as in a pod, for selectors
 *     spec         nodeSelector, affinity, tolerations and topologySpreadConstraints, as in a pod
 *     priority     an integer
 *     controller   the uid of the pod's controller
 *     terminating  true or false
 *     requests     integers by resource: millicores of cpu, and ones of the rest
 *     ports        [{ip, protocol, port}] of the host; no ip stands for all
 *     claims       [{name, ephemeral}] of PersistentVolumeClaims
 *     unsupported  the name of a hard constraint that the scheduler cannot check
 *     ignored      the name of a preference that it does not follow */
#pragma once

#include <listwatch/listwatch.h>

/* Within nodeAffinity, podAffinity and podAntiAffinity. */
#define REQUIRED_TERMS "/requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED_TERMS "/preferredDuringSchedulingIgnoredDuringExecution"

lw_error *needs_of_pod(lw_object **out, const lw_object *pod);

/* What a map of quantities, such as a node's allocatable, has of `resource`, in the unit above. */
int64_t needs_amount(const lw_object *quantities, const char *resource);

/* Whether a PodAffinityTerm picks namespaces by their labels, which the scheduler does not know. */
bool needs_selects_namespaces(const lw_object *term);
