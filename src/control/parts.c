#include "control.h"
#include "lifecycle/lifecycle.h"
#include "nodes/nodes.h"
#include "scheduler/scheduler.h"
#include "workloads/daemon_set.h"
#include "workloads/deployment.h"
#include "workloads/job.h"
#include "workloads/replica_set.h"
#include "workloads/stateful_set.h"

const control_part control_controllers[] = {
    {"replicaset", replica_set_run},
    {"deployment", deployment_run},
    {"statefulset", stateful_set_run},
    {"daemonset", daemon_set_run},
    {"job", job_run},
    {"garbage-collector", garbage_collector_run},
    {"namespace", namespace_controller_run},
    {"serviceaccount", service_account_controller_run},
    {"pod-garbage-collector", pod_collector_run},
    {"volume-protection", volume_protection_run},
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
