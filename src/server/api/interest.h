/* What a request says about its client, for the roster, for faults, and for finding who polls. */
#pragma once

#include "api/request.h"
#include "insight/interest.h"

/* For a request that has been routed to a resource. It borrows from the request. */
client_interest request_interest(const request *self);

/* Once any request has been answered: counts it if it was a read. */
void request_note_habit(const request *self);
