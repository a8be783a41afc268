/* Carries out the writes that the agenda asks for, and records their events. */
#pragma once

#include "control.h"
#include "scheduler/agenda.h"

lw_error *scheduler_send(lw_context *ctx, const control *shared, const pod_write *write);
