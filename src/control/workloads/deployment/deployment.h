#pragma once

#include "control.h"

#define DEPLOYMENTS "apps/v1/deployments"

/* Moves each Deployment's pods to its newest template, by way of one ReplicaSet for each. */
control_function deployment_run;
