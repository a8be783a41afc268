#include "registry/kinds/addresses.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"

static void set_defaults(json *policy) {
    json *spec = json_get(policy, "spec");
    EACH_TEXT(direction, TEXT_LIST("ingress", "egress")) {
        JSON_EACH_ITEM(rule, json_get(spec, *direction)) {
            JSON_EACH_ITEM(port, json_get(rule, "ports"))
                default_text(port, "protocol", "TCP");
        }
    }
    if (!json_has(spec, "policyTypes"))
        json_set(spec, "policyTypes",
                 json_build(policy->arena, "['Ingress', %s]",
                            json_has(spec, "egress") ? "Egress" : NULL));
}

static void check_port_range(causes *found, const field_path *path, const json *range) {
    const json *first = json_get(range, "port");
    check_choice(found, path, range, "protocol", PORT_PROTOCOLS);
    check_range(found, path, range, "port", 1, HIGHEST_PORT);
    check_member_name(found, path, range, "port", name_check_port);
    if (json_is(first, JSON_INTEGER))
        check_range(found, path, range, "endPort", first->integer, HIGHEST_PORT);
    else if (json_has(range, "endPort"))
        cause_invalid(found, PATH_FIELD(path, "endPort"), json_get(range, "endPort"),
                      "needs a number in `port`");
}

static void check_block(causes *found, const field_path *path, const json *block) {
    network whole;
    if (!check_required(found, path, block, "cidr"))
        return;
    check_member_name(found, path, block, "cidr", name_check_network);
    if (!network_parse(&whole, json_text_at(block, "cidr")))
        return;
    JSON_EACH_ITEM(exception, json_get(block, "except")) {
        network part;
        if (!network_parse(&part, json_text(exception)) || !network_contains(&whole, &part) ||
            part.prefix == whole.prefix)
            cause_invalid(found, PATH_INDEX(PATH_FIELD(path, "except"), exception_index), exception,
                          "must be a CIDR that is a strict subset of `cidr`");
    }
}

static void check_peer(causes *found, const field_path *path, const json *peer) {
    check_label_selector(found, path, peer, "podSelector");
    check_label_selector(found, path, peer, "namespaceSelector");
    if (json_count(peer) == 0)
        cause_required(found, path, "must specify a peer");
    if (!json_has(peer, "ipBlock"))
        return;
    check_block(found, PATH_FIELD(path, "ipBlock"), json_get(peer, "ipBlock"));
    if (json_count(peer) > 1)
        cause_forbidden(found, path, "may not specify both ipBlock and another peer");
}

static void check_rules(causes *found, const json *spec, const char *direction, const char *peers) {
    JSON_EACH_ITEM(rule, json_get(spec, direction)) {
        const field_path *path = PATH_INDEX(PATH_FIELD(SPEC_PATH, direction), rule_index);
        JSON_EACH_ITEM(port, json_get(rule, "ports"))
            check_port_range(found, PATH_INDEX(PATH_FIELD(path, "ports"), port_index), port);
        JSON_EACH_ITEM(peer, json_get(rule, peers))
            check_peer(found, PATH_INDEX(PATH_FIELD(path, peers), peer_index), peer);
    }
}

static void validate(causes *found, operation *op, const json *policy, const json *old) {
    (void)op;
    (void)old;
    const json *spec = json_get(policy, "spec");
    check_label_selector(found, SPEC_PATH, spec, "podSelector");
    check_rules(found, spec, "ingress", "from");
    check_rules(found, spec, "egress", "to");

    const char *const *choices = TEXT_LIST("Ingress", "Egress");
    const field_path *path = PATH_FIELD(SPEC_PATH, "policyTypes");
    const json *types = json_get(spec, "policyTypes");
    if (json_count(types) > 2)
        cause_invalid(found, path, types, "may not specify more than two policyTypes");
    JSON_EACH_ITEM(type, types) {
        if (!text_is_one_of(json_text(type), choices))
            cause_unsupported(found, PATH_INDEX(path, type_index), type, choices);
    }
}

static void fill_row(json *cells, const json *policy, const resource *self) {
    (void)self;
    cell_name(cells, policy);
    cell_label_selector(cells, json_at(policy, "spec.podSelector"));
    cell_age(cells, policy);
}

const kind_rules network_policy_rules = {
    .group = "networking.k8s.io",
    .kind = "NetworkPolicy",
    .generation = TEXT_LIST("spec"),
    .set_defaults = set_defaults,
    .validate = validate,
    .columns = (const table_column[]){NAME_COLUMN, {"Pod-Selector"}, AGE_COLUMN, {0}},
    .fill_row = fill_row,
};
