#pragma once

#include "control.h"

control_function scheduler_run;
