/* Objects that listwatch stores but does not act on. Nobody should come to trust one unawares. */
#pragma once

#include "registry/operation.h"

/* `what` is such as "the pod security level". */
void warn_unenforced(operation *op, const char *what);

/* For `admit`. Warns about a new object. */
lw_error *admit_unenforced(operation *op, json *object, const json *old);

/* The same for admission webhooks and policies, which an exposed server refuses by default. */
lw_error *admit_unenforced_admission(operation *op, json *object, const json *old);
