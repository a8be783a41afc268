#include "control.h"
#include "nodes/nodes.h"
#include "scheduler/scheduler.h"
#include "workloads/deployment.h"
#include "workloads/replica_set.h"

const control_part control_controllers[] = {
    {"replicaset", replica_set_run},
    {"deployment", deployment_run},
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
