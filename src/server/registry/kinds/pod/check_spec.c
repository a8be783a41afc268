#include "registry/kinds/pod/check.h"

enum {
    MOST_NAME_SERVERS = 3,
    MOST_SEARCHES = 32,
    LONGEST_SEARCH_LIST = 2048,
};

/* A search domain may end with a dot, and hold underscores, one of them at a label's start. */
static void check_search(causes *found, const field_path *path, const json *search) {
    if (text_equal(json_text(search), "."))
        return;
    char *name = arena_string(found->arena, json_text(search));
    if (text_ends_with(name, "."))
        name[strlen(name) - 1] = '\0';
    for (char *letter = name; *letter; letter++) {
        bool starts_label = letter == name || letter[-1] == '.';
        if (*letter == '_')
            *letter = starts_label && letter[1] && !strchr("._-", letter[1]) ? 'u' : '-';
    }
    const char *problem = name_check_dns_subdomain(name);
    if (problem)
        cause_invalid(found, path, search, "%s", problem);
}

static void check_dns_option(causes *found, const field_path *path, const json *option) {
    if (!json_has(option, "name"))
        cause_required(found, path, "must have a name");
}

static void check_dns_config(causes *found, const field_path *path, const json *config) {
    const json *servers = json_get(config, "nameservers");
    if (json_count(servers) > MOST_NAME_SERVERS)
        refuse_member(found, path, config, "nameservers", "must have at most 3 items");
    check_each_name(found, PATH_FIELD(path, "nameservers"), servers, name_check_address);

    const json *searches = json_get(config, "searches");
    size_t length = 0;
    JSON_EACH_ITEM(search, searches)
        length += strlen(json_text(search)) + (search_index > 0);
    if (json_count(searches) > MOST_SEARCHES || length > LONGEST_SEARCH_LIST)
        refuse_member(found, path, config, "searches",
                      "must have at most 32 items and 2048 characters");
    check_items(found, path, config, "searches", check_search);
    check_items(found, path, config, "options", check_dns_option);
}

static void check_host_alias(causes *found, const field_path *path, const json *alias) {
    check_member_name(found, path, alias, "ip", name_check_address);
    check_each_name(found, PATH_FIELD(path, "hostnames"), json_get(alias, "hostnames"),
                    name_check_dns_subdomain);
}

static void check_name_resolution(causes *found, const field_path *path, const json *spec) {
    check_choice(found, path, spec, "dnsPolicy",
                 TEXT_LIST("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"));
    if (!text_at_is(spec, "dnsPolicy", "None") || json_has(spec, "dnsConfig.nameservers"))
        check_member(found, path, spec, "dnsConfig", check_dns_config);
    else
        cause_required(
            found,
            PATH_FIELD(path, json_has(spec, "dnsConfig") ? "dnsConfig.nameservers" : "dnsConfig"),
            "when dnsPolicy is None");
    check_items(found, path, spec, "hostAliases", check_host_alias);
    check_member_name(found, path, spec, "hostname", name_check_dns_label);
    check_member_name(found, path, spec, "subdomain", name_check_dns_label);
}

static void check_resource_claims(causes *found, const field_path *spec_path, pod_scope *scope) {
    JSON_EACH_ITEM(claim, json_get(scope->spec, "resourceClaims")) {
        const field_path *path = PATH_INDEX(PATH_FIELD(spec_path, "resourceClaims"), claim_index);
        const char *name = json_text_at(claim, "name");
        check_required_name(found, path, claim, "name", name_check_dns_label);
        if (*name && was_seen(&scope->claims, name))
            cause_duplicate(found, PATH_FIELD(path, "name"), json_get(claim, "name"));
        if (json_has(claim, "resourceClaimName") == json_has(claim, "resourceClaimTemplateName"))
            cause_invalid(found, path, claim,
                          "must have one of resourceClaimName and resourceClaimTemplateName");
        EACH_TEXT(key, TEXT_LIST("resourceClaimName", "resourceClaimTemplateName"))
            check_member_name(found, path, claim, *key, name_check_dns_subdomain);
    }
}

static void check_readiness_gate(causes *found, const field_path *path, const json *gate) {
    check_member_name(found, path, gate, "conditionType", name_check_qualified);
}

void check_pod_spec(causes *found, const field_path *path, const json *spec) {
    pod_scope scope = {spec};
    check_volumes(found, path, &scope);
    check_resource_claims(found, path, &scope);
    check_containers(found, path, &scope);
    hash_map_free(&scope.volumes);
    hash_map_free(&scope.claims);

    check_pod_resources(found, path, spec);
    check_member(found, path, spec, "overhead", check_overhead);
    check_security(found, path, spec);
    check_placement(found, path, spec);
    check_name_resolution(found, path, spec);
    check_choice(found, path, spec, "restartPolicy", TEXT_LIST("Always", "OnFailure", "Never"));
    check_range(found, path, spec, "activeDeadlineSeconds", 1, INT32_MAX);
    check_items(found, path, spec, "readinessGates", check_readiness_gate);
    EACH_TEXT(key,
              TEXT_LIST("serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"))
        check_member_name(found, path, spec, *key, name_check_dns_subdomain);
    if (json_has(spec, "preemptionPolicy"))
        check_required_choice(found, path, spec, "preemptionPolicy",
                              TEXT_LIST("PreemptLowerPriority", "Never"));
}
