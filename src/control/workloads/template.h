/* Pod templates: naming one by a hash, and making a pod from one. Nothing here writes. */
#pragma once

#include <listwatch/listwatch.h>

enum {
    LONGEST_NAME = 253 /* of any object */
};

typedef struct template_hash {
    char text[sizeof "4294967295"]; /* fit for a name or a label's value */
} template_hash;

/* Equal objects give equal hashes, in any process. They are not Kubernetes' own, which depend on
 * how Go prints a struct, so find an existing revision by comparing templates. */
lw_error *template_hash_of(template_hash *out, const lw_object *template, int64_t collision_count);

/* A pod that `owner` controls, with the template's labels, annotations, finalizers and spec. Its
 * generateName is the owner's name and a dash. */
lw_error *pod_from_template(lw_object **out, const lw_object *template, const lw_object *owner);
