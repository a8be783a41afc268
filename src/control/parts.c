#include "control.h"

const control_part control_controllers[] = {
    {0},
};

const control_part control_schedulers[] = {
    {0},
};

const control_part control_nodes[] = {
    {0},
};
