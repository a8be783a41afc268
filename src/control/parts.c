#include "control.h"
#include "lifecycle/lifecycle.h"
#include "nodes/nodes.h"
#include "scheduler/scheduler.h"
#include "workloads/daemon_set/daemon_set.h"
#include "workloads/deployment/deployment.h"
#include "workloads/disruption.h"
#include "workloads/job/job.h"
#include "workloads/replica_set/replica_set.h"
#include "workloads/stateful_set/stateful_set.h"

const control_part control_controllers[] = {
    {"replicaset", replica_set_run},
    {"deployment", deployment_run},
    {"statefulset", stateful_set_run},
    {"daemonset", daemon_set_run},
    {"job", job_run},
    {"disruption", disruption_run, "pdb,pod-disruption-budget"},
    {"garbage-collector", garbage_collector_run, "gc,garbage-collection"},
    {"namespace", namespace_controller_run},
    {"serviceaccount", service_account_controller_run, "default-service-account"},
    {"pod-garbage-collector", pod_collector_run, "pod-gc"},
    {"node-lifecycle", node_lifecycle_run},
    {"volume-protection", volume_protection_run},
    {"simulated-volumes", simulated_volumes_run},
    {"simulated-load-balancers", simulated_load_balancers_run},
    {0},
};

const control_part control_schedulers[] = {
    {"scheduler", scheduler_run},
    {0},
};

const control_part control_nodes[] = {
    {"simulated-nodes", nodes_register},
    {"kubelet", nodes_run_pods},
    {0},
};
