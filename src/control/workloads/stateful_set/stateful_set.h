#pragma once

#include "control.h"

#define STATEFUL_SETS "apps/v1/statefulsets"

/* Gives each StatefulSet its numbered pods, and those their volume claims. */
control_function stateful_set_run;
