/* Ingresses and their classes. */
#include "registry/kinds/addresses.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/default_class.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"

#define GROUP "networking.k8s.io"
#define CLASS_ANNOTATION "kubernetes.io/ingress.class"

enum {
    MOST_HOSTS_SHOWN = 3
};

static bool is_default(const json *class) {
    return is_annotated_true(class, "ingressclass.kubernetes.io/is-default-class");
}

static void prepare(operation *op, json *ingress, const json *old) {
    json *spec = json_get(ingress, "spec");
    if (old || json_has(spec, "ingressClassName"))
        return;
    if (annotation_of(ingress, CLASS_ANNOTATION))
        operation_warn(op, "annotation \"%s\" is deprecated; use spec.ingressClassName",
                       CLASS_ANNOTATION);
    else
        json_set_text(spec, "ingressClassName",
                      find_default_class(op->arena,
                                         registry_builtin(op->registry, GROUP, "ingressclasses"),
                                         is_default));
}

static const char *name_check_host_pattern(const char *host) {
    return text_starts_with(host, "*.") ? name_check_dns_subdomain(host + 2)
                                        : name_check_host(host);
}

static void check_reference(causes *found, const field_path *path, const json *reference) {
    check_required(found, path, reference, "kind");
    check_required(found, path, reference, "name");
    check_member_name(found, path, reference, "apiGroup", name_check_dns_subdomain);
}

static void check_backend(causes *found, const field_path *path, const json *backend) {
    const json *service = json_get(backend, "service");
    if (json_has(backend, "resource") == (service != NULL)) {
        cause_invalid(found, path, backend, "must have exactly one of resource and service");
        return;
    }
    if (!service) {
        check_reference(found, PATH_FIELD(path, "resource"), json_get(backend, "resource"));
        return;
    }
    if (check_required(found, PATH_FIELD(path, "service"), service, "name"))
        check_member_name(found, PATH_FIELD(path, "service"), service, "name",
                          name_check_dns_1035_label);

    const json *port = json_get(service, "port");
    if (json_count(port) == 0) {
        cause_required(found, path, "port name or number is required");
    } else if (json_count(port) > 1) {
        cause_invalid(found, path, port, "cannot set both port name and port number");
    } else {
        check_member_name(found, PATH_FIELD(path, "service.port"), port, "name", name_check_port);
        check_range(found, PATH_FIELD(path, "service.port"), port, "number", 1, HIGHEST_PORT);
    }
}

static bool is_clean(const char *path) {
    EACH_TEXT(part, TEXT_LIST("//", "/./", "/../", "%2f", "%2F")) {
        if (strstr(path, *part))
            return false;
    }
    return !text_ends_with(path, "/.") && !text_ends_with(path, "/..");
}

static void check_route(causes *found, const field_path *path, const json *route) {
    if (!check_required(found, path, route, "pathType"))
        return;
    const char *const *types = TEXT_LIST("Exact", "ImplementationSpecific", "Prefix");
    const char *type = json_text_at(route, "pathType");
    const char *text = json_text_at(route, "path");
    check_choice(found, path, route, "pathType", types);
    bool is_good = text_equal(type, "ImplementationSpecific") ? !*text || *text == '/'
                                                              : *text == '/' && is_clean(text);
    if (!is_good && text_is_one_of(type, types))
        cause_invalid_text(found, PATH_FIELD(path, "path"), text,
                           "must be an absolute path, without empty or dot segments");
    check_backend(found, PATH_FIELD(path, "backend"), json_get(route, "backend"));
}

static void check_rule(causes *found, const field_path *path, const json *rule) {
    const json *http = json_get(rule, "http");
    check_member_name(found, path, rule, "host", name_check_host_pattern);
    if (http)
        check_required(found, PATH_FIELD(path, "http"), http, "paths");
    JSON_EACH_ITEM(route, json_get(http, "paths"))
        check_route(found, PATH_INDEX(PATH_FIELD(path, "http.paths"), route_index), route);
}

static void validate(causes *found, operation *op, const json *ingress, const json *old) {
    (void)op;
    const json *spec = json_get(ingress, "spec");
    if (json_has(spec, "defaultBackend"))
        check_backend(found, PATH_FIELD(SPEC_PATH, "defaultBackend"),
                      json_get(spec, "defaultBackend"));
    else if (!json_has(spec, "rules"))
        cause_invalid(found, SPEC_PATH, NULL,
                      "either `defaultBackend` or `rules` must be specified");
    JSON_EACH_ITEM(rule, json_get(spec, "rules"))
        check_rule(found, PATH_INDEX(PATH_FIELD(SPEC_PATH, "rules"), rule_index), rule);
    JSON_EACH_ITEM(tls, json_get(spec, "tls"))
        check_member_name(found, PATH_INDEX(PATH_FIELD(SPEC_PATH, "tls"), tls_index), tls,
                          "secretName", name_check_dns_subdomain);

    const json *class = json_get(spec, "ingressClassName");
    const json *annotated = annotation_of(ingress, CLASS_ANNOTATION);
    check_member_name(found, SPEC_PATH, spec, "ingressClassName", name_check_dns_subdomain);
    if (!old && class && annotated && !json_equals(class, annotated))
        cause_invalid(found, PATH_FIELD(NULL, "annotations." CLASS_ANNOTATION), annotated,
                      "must match `ingressClassName` when both are specified");
}

static void cell_hosts(json *cells, const json *rules) {
    json *hosts = json_new_array(cells->arena);
    bool has_more = false;
    JSON_EACH_ITEM(rule, rules) {
        has_more = json_count(hosts) >= MOST_HOSTS_SHOWN;
        json_append(hosts, json_get(rule, "host"));
    }
    cell_text_or(
        cells, abridged_text(hosts, ",", MOST_HOSTS_SHOWN, has_more ? json_count(rules) : 0), "*");
}

static void fill_row(json *cells, const json *ingress, const resource *self) {
    (void)self;
    cell_name(cells, ingress);
    cell_value_or(cells, json_at(ingress, "spec.ingressClassName"), CELL_NONE);
    cell_hosts(cells, json_at(ingress, "spec.rules"));
    cell_text(cells, load_balancer_text(cells->arena, ingress));
    cell_text(cells, json_has(ingress, "spec.tls") ? "80, 443" : "80");
    cell_age(cells, ingress);
}

const kind_rules ingress_rules = {
    .group = GROUP,
    .kind = "Ingress",
    .generation = TEXT_LIST("spec"),
    .prepare = prepare,
    .validate = validate,
    .columns =
        (const table_column[]){
            NAME_COLUMN, {"Class"}, {"Hosts"}, {"Address"}, {"Ports"}, AGE_COLUMN, {0}},
    .fill_row = fill_row,
};

static void set_class_defaults(json *class) {
    default_text(json_at(class, "spec.parameters"), "scope", "Cluster");
}

static void check_parameters(causes *found, const json *parameters) {
    const field_path *path = PATH_FIELD(SPEC_PATH, "parameters");
    const char *scope = json_text_at(parameters, "scope");
    check_reference(found, path, parameters);
    check_choice(found, path, parameters, "scope", TEXT_LIST("Cluster", "Namespace"));
    if (text_equal(scope, "Namespace") && !json_has(parameters, "namespace"))
        cause_required(found, PATH_FIELD(path, "namespace"), "for the scope Namespace");
    if (text_equal(scope, "Cluster") && json_has(parameters, "namespace"))
        cause_forbidden(found, PATH_FIELD(path, "namespace"), "is only for the scope Namespace");
}

static void validate_class(causes *found, operation *op, const json *class, const json *old) {
    (void)op;
    const json *spec = json_get(class, "spec");
    const char *controller = json_text_at(spec, "controller");
    if (check_required(found, SPEC_PATH, spec, "controller") && !strchr(controller, '/'))
        cause_invalid_text(found, PATH_FIELD(SPEC_PATH, "controller"), controller,
                           "must be a domain and a path, as in example.com/controller");
    check_immutable(found, SPEC_PATH, spec, json_get(old, "spec"), "controller");
    if (json_has(spec, "parameters"))
        check_parameters(found, json_get(spec, "parameters"));
}

static void fill_class_row(json *cells, const json *class, const resource *self) {
    (void)self;
    const json *parameters = json_at(class, "spec.parameters");
    cell_name(cells, class);
    cell_text(cells, json_text_at(class, "spec.controller"));
    if (parameters)
        cell_printf(cells, "%s%s%s/%s", json_text_at(parameters, "kind"),
                    json_has(parameters, "apiGroup") ? "." : "",
                    json_text_at(parameters, "apiGroup"), json_text_at(parameters, "name"));
    else
        cell_text(cells, CELL_NONE);
    cell_age(cells, class);
}

const kind_rules ingress_class_rules = {
    .group = GROUP,
    .kind = "IngressClass",
    .generation = TEXT_LIST("spec"),
    .set_defaults = set_class_defaults,
    .validate = validate_class,
    .columns = (const table_column[]){NAME_COLUMN, {"Controller"}, {"Parameters"}, AGE_COLUMN, {0}},
    .fill_row = fill_class_row,
};
