/* From an object as it was sent to the object that it stands for. */
#pragma once

#include "registry/operation.h"

/* Checks the kind and the types, drops unknown fields or refuses them, and fills in defaults, all
 * in place. What is wrong with the document itself is an LW_ERROR_BAD_INPUT with no status code,
 * since that depends on the verb. */
lw_error *conform(operation *op, document sent);

/* Only the judgement of `sent.duplicates` and `sent.unknown`: a warning, or that error. */
lw_error *conform_judge_fields(operation *op, document sent);

/* The object of the request's kind in which nothing is set. */
json *conform_empty(const operation *op);

/* Sets the namespace of the request, and refuses an object that names another. */
lw_error *conform_namespace(const operation *op, json *object);

/* Likewise, and the object must have the name of the request. */
lw_error *conform_identity(const operation *op, json *object);
