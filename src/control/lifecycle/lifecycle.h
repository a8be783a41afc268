/* The controllers that tidy up after deletions, and the one that furnishes a new namespace. */
#pragma once

#include "control.h"

control_function garbage_collector_run;
control_function namespace_controller_run;
control_function service_account_controller_run;
control_function pod_collector_run;
control_function volume_protection_run;
