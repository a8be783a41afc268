#include "workloads/template.h"

#include <inttypes.h>
#include <stdio.h>

#define FNV_OFFSET_BASIS 2166136261U
#define FNV_PRIME 16777619U

/* Stands for the digits 0 to 9. As in Kubernetes, it has no vowel, so a hash spells no word. */
static const char hash_alphabet[] = "456789bcdf";

static uint32_t hash_text(uint32_t hash, const char *text) {
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * FNV_PRIME;
    return hash;
}

lw_error *template_hash_of(template_hash *out, const lw_object *template, int64_t collision_count) {
    char *json = NULL;
    lw_error *err = lw_object_to_json(&json, template);
    if (err)
        return err;
    char salt[sizeof "-9223372036854775808"];
    snprintf(salt, sizeof salt, "%" PRId64, collision_count);
    uint32_t hash = hash_text(hash_text(FNV_OFFSET_BASIS, json), salt);
    lw_string_free(json);

    snprintf(out->text, sizeof out->text, "%" PRIu32, hash);
    for (char *digit = out->text; *digit; digit++)
        *digit = hash_alphabet[*digit - '0'];
    return NULL;
}

lw_error *pod_from_template(lw_object **out, const lw_object *template, const lw_object *owner) {
    char prefix[LONGEST_NAME + 1]; /* the longest name loses its dash */
    snprintf(prefix, sizeof prefix, "%s-", lw_object_name(owner));

    *out = NULL;
    lw_object *pod = NULL;
    lw_error *err = lw_object_build(
        &pod,
        "{apiVersion: 'v1', kind: 'Pod', spec: %o, metadata: {namespace: %s, generateName: %s,"
        " labels: %o, annotations: %o, finalizers: %o}}",
        lw_object_get(template, "/spec"), lw_object_namespace(owner), prefix,
        lw_object_get(template, "/metadata/labels"),
        lw_object_get(template, "/metadata/annotations"),
        lw_object_get(template, "/metadata/finalizers"));
    if (!err)
        err = lw_object_set_controller(out, pod, owner);
    lw_object_unref(pod);
    return err;
}
