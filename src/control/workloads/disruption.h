/* The controller that says how many evictions each PodDisruptionBudget allows. */
#pragma once

#include "control.h"

control_function disruption_run;
