#include "placement.h"

#include <ctype.h>
#include <errno.h>
#include <listwatch/metadata.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRED_AFFINITY "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution"

static bool member_is(const lw_object *map, const char *pointer, const char *expected) {
    return strcmp(lw_object_string(map, pointer, ""), expected) == 0;
}

static bool is_listed(const lw_object *values, const char *value) {
    for (size_t i = 0; value && i < lw_object_count(values); i++) {
        if (member_is(lw_object_item(values, i), "", value))
            return true;
    }
    return false;
}

static bool parse_integer(long long *out, const char *text) {
    if (!text || !*text || isspace((unsigned char)*text))
        return false;
    char *end = NULL;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return errno == 0 && !*end;
}

/* `value` is what the node has under the requirement's key, or NULL. */
static bool requirement_holds(const lw_object *requirement, const char *value) {
    const lw_object *values = lw_object_get(requirement, "/values");
    if (member_is(requirement, "/operator", "In"))
        return is_listed(values, value);
    if (member_is(requirement, "/operator", "NotIn"))
        return !is_listed(values, value);
    if (member_is(requirement, "/operator", "Exists"))
        return value != NULL;
    if (member_is(requirement, "/operator", "DoesNotExist"))
        return value == NULL;

    long long number = 0;
    long long bound = 0;
    if (!parse_integer(&number, value) ||
        !parse_integer(&bound, lw_object_string(values, "/0", NULL)))
        return false;
    return (member_is(requirement, "/operator", "Gt") && number > bound) ||
           (member_is(requirement, "/operator", "Lt") && number < bound);
}

bool placement_term_matches(const lw_object *term, const lw_object *node) {
    const lw_object *on_labels = lw_object_get(term, "/matchExpressions");
    for (size_t i = 0; i < lw_object_count(on_labels); i++) {
        const lw_object *requirement = lw_object_item(on_labels, i);
        const char *key = lw_object_string(requirement, "/key", "");
        if (!requirement_holds(requirement, lw_object_label(node, key)))
            return false;
    }
    const lw_object *on_fields = lw_object_get(term, "/matchFields");
    for (size_t i = 0; i < lw_object_count(on_fields); i++) {
        const lw_object *requirement = lw_object_item(on_fields, i);
        if (!member_is(requirement, "/key", "metadata.name") ||
            !requirement_holds(requirement, lw_object_name(node)))
            return false;
    }
    return lw_object_count(on_labels) + lw_object_count(on_fields) > 0;
}

bool placement_terms_match(const lw_object *node_selector, const lw_object *node) {
    const lw_object *terms = lw_object_get(node_selector, "/nodeSelectorTerms");
    for (size_t i = 0; i < lw_object_count(terms); i++) {
        if (placement_term_matches(lw_object_item(terms, i), node))
            return true;
    }
    return false;
}

bool placement_selects_node(const lw_object *spec, const lw_object *node) {
    const lw_object *labels = lw_object_get(spec, "/nodeSelector");
    for (size_t i = 0; i < lw_object_count(labels); i++) {
        const char *value = lw_object_label(node, lw_object_item_key(labels, i));
        if (!value || !member_is(lw_object_item(labels, i), "", value))
            return false;
    }
    return !lw_object_has(spec, REQUIRED_AFFINITY) ||
           placement_terms_match(lw_object_get(spec, REQUIRED_AFFINITY), node);
}

const char *placement_only_node(const lw_object *spec) {
    const lw_object *terms = lw_object_get(spec, REQUIRED_AFFINITY "/nodeSelectorTerms");
    const lw_object *on_fields = lw_object_get(terms, "/0/matchFields");
    for (size_t i = 0; lw_object_count(terms) == 1 && i < lw_object_count(on_fields); i++) {
        const lw_object *requirement = lw_object_item(on_fields, i);
        if (member_is(requirement, "/key", "metadata.name") &&
            member_is(requirement, "/operator", "In") && !lw_object_has(requirement, "/values/1"))
            return lw_object_string(requirement, "/values/0", NULL);
    }
    return NULL;
}

static bool is_empty_or(const lw_object *toleration, const char *pointer, const char *expected) {
    return member_is(toleration, pointer, "") || member_is(toleration, pointer, expected);
}

bool placement_tolerates(const lw_object *spec, const char *key, const char *value,
                         const char *effect) {
    const lw_object *tolerations = lw_object_get(spec, "/tolerations");
    for (size_t i = 0; i < lw_object_count(tolerations); i++) {
        const lw_object *toleration = lw_object_item(tolerations, i);
        if (!is_empty_or(toleration, "/key", key) || !is_empty_or(toleration, "/effect", effect))
            continue;
        if (member_is(toleration, "/operator", "Exists") ||
            (is_empty_or(toleration, "/operator", "Equal") &&
             member_is(toleration, "/value", value)))
            return true;
    }
    return false;
}

bool placement_tolerates_taint(const lw_object *spec, const lw_object *taint) {
    return placement_tolerates(spec, lw_object_string(taint, "/key", ""),
                               lw_object_string(taint, "/value", ""),
                               lw_object_string(taint, "/effect", ""));
}

static int effect_of(const lw_object *taint) {
    if (member_is(taint, "/effect", "PreferNoSchedule"))
        return TAINT_PREFER_NO_SCHEDULE;
    return member_is(taint, "/effect", "NoExecute") ? TAINT_NO_EXECUTE : TAINT_NO_SCHEDULE;
}

const lw_object *placement_untolerated_taint(const lw_object *spec, const lw_object *node,
                                             int effects) {
    const lw_object *taints = lw_object_get(node, "/spec/taints");
    for (size_t i = 0; i < lw_object_count(taints); i++) {
        const lw_object *taint = lw_object_item(taints, i);
        if ((effect_of(taint) & effects) && !placement_tolerates_taint(spec, taint))
            return taint;
    }
    return NULL;
}
