#include "control.h"
#include "nodes/nodes.h"

const control_part control_controllers[] = {
    {0},
};

const control_part control_schedulers[] = {
    {0},
};

const control_part control_nodes[] = {
    {"simulated-nodes", nodes_register},
    {"kubelet", nodes_run_pods},
    {0},
};
