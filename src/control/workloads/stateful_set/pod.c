#include "workloads/stateful_set/pod.h"

#include "workloads/revisions.h"
#include "workloads/template.h"

#include <inttypes.h>
#include <stdio.h>

#define NAME_LABEL "statefulset.kubernetes.io/pod-name"
#define INDEX_LABEL "apps.kubernetes.io/pod-index"

ordinal_range stateful_set_ordinals(const lw_object *set) {
    int64_t start = lw_object_integer(set, "/spec/ordinals/start", 0);
    return (ordinal_range){
        .start = start,
        .end = start + lw_object_integer(set, "/spec/replicas", 1),
        .first_updated =
            start + lw_object_integer(set, "/spec/updateStrategy/rollingUpdate/partition", 0),
    };
}

int64_t stateful_set_ordinal_of(const lw_object *pod, const lw_object *set) {
    const char *name = lw_object_name(pod);
    size_t length = strlen(lw_object_name(set));
    if (strncmp(name, lw_object_name(set), length) != 0 || name[length] != '-')
        return -1;
    return parse_ordinal(name + length + 1);
}

member_name stateful_set_pod_name(const lw_object *set, int64_t ordinal) {
    member_name name;
    snprintf(name.text, sizeof name.text, "%s-%" PRId64, lw_object_name(set), ordinal);
    return name;
}

member_name stateful_set_claim_name(const lw_object *set, const lw_object *claim_template,
                                    int64_t ordinal) {
    member_name name;
    snprintf(name.text, sizeof name.text, "%s-%s-%" PRId64, lw_object_name(claim_template),
             lw_object_name(set), ordinal);
    return name;
}

bool stateful_set_pod_is_labeled(const lw_object *pod, int64_t ordinal) {
    const char *name = lw_object_label(pod, NAME_LABEL);
    return name && same_text(name, lw_object_name(pod)) &&
           parse_ordinal(lw_object_label(pod, INDEX_LABEL)) == ordinal;
}

void stateful_set_label_pod(lw_draft *pod, const lw_object *set, int64_t ordinal) {
    member_name name = stateful_set_pod_name(set, ordinal);
    lw_draft_merge(pod, "{metadata: {labels: {%s: %s, %s: %s}}}", NAME_LABEL, name.text,
                   INDEX_LABEL, strrchr(name.text, '-') + 1);
}

static bool has_claim_template(const lw_object *claim_templates, const char *name) {
    for (size_t i = 0; i < lw_object_count(claim_templates); i++) {
        if (same_text(lw_object_name(lw_object_item(claim_templates, i)), name))
            return true;
    }
    return false;
}

/* A claim takes the place of the template's volume of the same name. */
static void set_volumes(lw_draft *pod, const lw_object *set, const lw_object *volumes,
                        int64_t ordinal) {
    const lw_object *claim_templates = lw_object_get(set, "/spec/volumeClaimTemplates");
    lw_draft_remove(pod, "/spec/volumes");
    for (size_t i = 0; i < lw_object_count(claim_templates); i++) {
        const lw_object *each = lw_object_item(claim_templates, i);
        lw_draft_set(pod, "/spec/volumes/-", "{name: %s, persistentVolumeClaim: {claimName: %s}}",
                     lw_object_name(each), stateful_set_claim_name(set, each, ordinal).text);
    }
    for (size_t i = 0; i < lw_object_count(volumes); i++) {
        const lw_object *each = lw_object_item(volumes, i);
        if (!has_claim_template(claim_templates, lw_object_string(each, "/name", "")))
            lw_draft_set(pod, "/spec/volumes/-", "%o", each);
    }
}

lw_error *stateful_set_pod(lw_object **out, const lw_object *set, const lw_object *revision,
                           int64_t ordinal) {
    lw_object *plain = NULL;
    lw_error *err = pod_from_template(&plain, revision_template(revision), set);
    if (err)
        return err;
    member_name name = stateful_set_pod_name(set, ordinal);
    lw_draft *pod = lw_draft_new(plain);
    lw_draft_merge(pod,
                   "{metadata: {name: %s, labels: {%s: %s}}, spec: {hostname: %s, subdomain: %s}}",
                   name.text, REVISION_LABEL, lw_object_name(revision), name.text,
                   lw_object_string(set, "/spec/serviceName", ""));
    stateful_set_label_pod(pod, set, ordinal);
    set_volumes(pod, set, lw_object_get(plain, "/spec/volumes"), ordinal);
    err = lw_draft_finish(out, pod);
    lw_object_unref(plain);
    return err;
}

lw_error *stateful_set_claim(lw_object **out, const lw_object *set, const lw_object *claim_template,
                             int64_t ordinal) {
    lw_draft *claim = lw_draft_new(claim_template);
    lw_draft_merge(claim,
                   "{apiVersion: 'v1', kind: 'PersistentVolumeClaim', status: null,"
                   " metadata: {namespace: %s, name: %s, labels: %o, resourceVersion: null}}",
                   lw_object_namespace(set),
                   stateful_set_claim_name(set, claim_template, ordinal).text,
                   lw_object_get(set, "/spec/selector/matchLabels"));
    return lw_draft_finish(out, claim);
}
