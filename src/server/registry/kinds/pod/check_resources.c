/* Requests and limits. */
#include "registry/kinds/pod/check.h"

static bool is_basic(const char *name) {
    return text_equal(name, "cpu") || text_equal(name, "memory");
}

/* Such as example.com/gpu. These come in whole units, and are never overcommitted. */
static bool is_extended(const char *name) {
    return strchr(name, '/') && !strstr(name, "kubernetes.io/");
}

static const char *name_check_resource(const char *name) {
    if (is_basic(name) || text_equal(name, "ephemeral-storage"))
        return NULL;
    if (!strchr(name, '/') && !is_huge_pages(name))
        return "must be a standard resource for containers, or have a domain";
    if (is_extended(name) && text_starts_with(name, "requests."))
        return "must not start with 'requests.'";
    return name_check_qualified(name);
}

static bool is_whole_pages(const char *name, const json *amount) {
    quantity page;
    quantity wanted = quantity_of(amount);
    if (!quantity_parse(&page, strchr(name, '-') + 1) || page.exponent < 0)
        return false;
    return quantity_value(&page) > 0 && quantity_value(&wanted) % quantity_value(&page) == 0;
}

static void check_amounts(causes *found, const field_path *list_path, const json *amounts) {
    JSON_EACH_MEMBER(amount, amounts) {
        const field_path *path = PATH_KEY(list_path, amount->key);
        check_name(found, path, amount->key, name_check_resource);
        if (*json_text(amount->value) == '-')
            cause_invalid(found, path, amount->value, "must be greater than or equal to 0");
        if (is_extended(amount->key) && quantity_of(amount->value).exponent < 0)
            cause_invalid(found, path, amount->value, "must be an integer");
        if (is_huge_pages(amount->key) && !is_whole_pages(amount->key, amount->value))
            cause_invalid(found, path, amount->value, "must be a multiple of the page size");
    }
}

static void check_requirements(causes *found, const field_path *path, const json *limits,
                               const json *requests) {
    const field_path *requests_path = PATH_FIELD(path, "requests");
    check_amounts(found, PATH_FIELD(path, "limits"), limits);
    check_amounts(found, requests_path, requests);
    JSON_EACH_MEMBER(request, requests) {
        const json *limit = json_get(limits, request->key);
        bool must_match = is_extended(request->key) || is_huge_pages(request->key);
        if (!limit && must_match)
            cause_required(found, PATH_FIELD(path, "limits"),
                           "a resource that cannot be overcommitted needs a limit");
        int order = limit ? compare_quantities(request->value, limit) : 0;
        if (order > 0 || (order < 0 && must_match))
            cause_invalid(found, requests_path, request->value, "must be %s %s limit of %s",
                          must_match ? "equal to" : "less than or equal to", request->key,
                          json_text(limit));
    }

    bool has_basic = json_get(limits, "cpu") || json_get(limits, "memory") ||
                     json_get(requests, "cpu") || json_get(requests, "memory");
    if (!has_basic &&
        (has_key_with_prefix(limits, "hugepages-") || has_key_with_prefix(requests, "hugepages-")))
        cause_forbidden(found, path, "HugePages require cpu or memory");
}

void check_container_resources(causes *found, const field_path *path, const json *resources,
                               const pod_scope *scope) {
    check_requirements(found, path, json_get(resources, "limits"), json_get(resources, "requests"));
    hash_map used = {0};
    JSON_EACH_ITEM(claim, json_get(resources, "claims")) {
        const field_path *own_path = PATH_INDEX(PATH_FIELD(path, "claims"), claim_index);
        const char *name = json_text_at(claim, "name");
        if (!*name)
            cause_required(found, own_path, NULL);
        else if (!hash_map_get(&scope->claims, name))
            cause_not_found(found, own_path, json_get(claim, "name"));
        check_member_name(found, own_path, claim, "request", name_check_dns_label);
        if (*name && was_seen(&used, json_to_text(found->arena, claim)))
            cause_duplicate(found, own_path, claim);
    }
    hash_map_free(&used);
}

void check_overhead(causes *found, const field_path *path, const json *amounts) {
    check_requirements(found, path, amounts, NULL);
}

static void check_against_containers(causes *found, const field_path *path, const json *spec,
                                     const char *side) {
    const json *totals = pod_total_resources(spec, side);
    JSON_EACH_MEMBER(own, json_get(json_get(spec, "resources"), side)) {
        const field_path *own_path = PATH_KEY(PATH_FIELD(path, side), own->key);
        if (!is_pod_level_resource(own->key))
            cause_unsupported(found, own_path, json_new_text(found->arena, own->key),
                              TEXT_LIST("cpu", "hugepages-", "memory"));
        const json *total = json_get(totals, own->key);
        bool adds_up = text_equal(side, "requests") || is_huge_pages(own->key);
        if (total && adds_up && compare_quantities(total, own->value) > 0)
            cause_invalid(found, own_path, own->value, "must be at least the containers' %s",
                          json_text(total));
    }
}

void check_pod_resources(causes *found, const field_path *spec_path, const json *spec) {
    const field_path *path = PATH_FIELD(spec_path, "resources");
    const json *own = json_get(spec, "resources");
    if (!own)
        return;
    const json *limits = json_get(own, "limits");
    forbid_members(found, path, own, TEXT_LIST("claims"), "may only be set for containers");
    check_requirements(found, path, limits, json_get(own, "requests"));
    check_against_containers(found, path, spec, "requests");
    check_against_containers(found, path, spec, "limits");

    JSON_EACH_ITEM(container, json_get(spec, "containers")) {
        const field_path *own_path = PATH_INDEX(PATH_FIELD(path, "containers"), container_index);
        JSON_EACH_MEMBER(limit, json_at(container, "resources.limits")) {
            const json *most = json_get(limits, limit->key);
            if (most && compare_quantities(limit->value, most) > 0)
                cause_invalid(found, PATH_FIELD(PATH_KEY(own_path, limit->key), "limits"),
                              limit->value, "must be at most the pod's limit of %s",
                              json_text(most));
        }
    }
}
