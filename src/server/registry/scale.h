/* The scale subresource: a small view of a workload, through which its replicas can be set. */
#pragma once

#include "registry/operation.h"

static inline bool scale_is_target(const operation *op) {
    return text_equal(op->subresource, "scale");
}

/* The Scale lives in the parent's arena. It has managedFields only if it is to be edited. */
lw_error *scale_from_parent(json **out, const resource *source, const json *parent,
                            bool is_for_edit);

/* A copy of `parent` with the replicas of `scale`. */
lw_error *scale_to_parent(json **out, const operation *op, const json *parent, const json *scale);
