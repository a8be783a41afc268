#pragma once

#include "control.h"

#define DAEMON_SETS "apps/v1/daemonsets"

/* Keeps one pod of each DaemonSet on each node that is eligible. */
control_function daemon_set_run;
