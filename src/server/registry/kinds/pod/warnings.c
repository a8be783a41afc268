/* What is valid in a pod, but hardly what its author meant. */
#include "compose.h"
#include "registry/kinds/pod/check.h"

static void warn_at(operation *op, const field_path *path, const char *text) {
    buffer field = {0};
    field_path_write(&field, path);
    operation_warn(op, "%s: %s", buffer_text(&field), text);
    buffer_free(&field);
}

void warn_about_host_name(operation *op) {
    const char *problem = name_check_dns_label(op->name);
    if (problem)
        operation_warn(op,
                       "metadata.name: pods take their host names from it, so it should be a "
                       "DNS label: %s",
                       problem);
}

static void warn_about_node_label(operation *op, const field_path *path, const char *key) {
    static const char *const advice[][2] = {
        {"app.kubernetes.io/created-by", "deprecated"},
        {"beta.kubernetes.io/arch", "deprecated; use kubernetes.io/arch"},
        {"beta.kubernetes.io/instance-type", "deprecated; use node.kubernetes.io/instance-type"},
        {"beta.kubernetes.io/os", "deprecated; use kubernetes.io/os"},
        {"failure-domain.beta.kubernetes.io/region",
         "deprecated; use topology.kubernetes.io/region"},
        {"failure-domain.beta.kubernetes.io/zone", "deprecated; use topology.kubernetes.io/zone"},
        {"node-role.kubernetes.io/master", "use node-role.kubernetes.io/control-plane"},
        {"scheduler.alpha.kubernetes.io/preferAvoidPods", "deprecated; use taints"},
    };
    for (size_t i = 0; i < COUNT_OF(advice); i++) {
        if (text_equal(key, advice[i][0]))
            warn_at(op, path, advice[i][1]);
    }
}

static void warn_about_node_term(operation *op, const field_path *path, const json *term) {
    JSON_EACH_ITEM(demand, json_get(term, "matchExpressions"))
        warn_about_node_label(
            op, PATH_FIELD(PATH_INDEX(PATH_FIELD(path, "matchExpressions"), demand_index), "key"),
            json_text_at(demand, "key"));
}

static void warn_about_pod_term(operation *op, const field_path *path, const json *term) {
    if (!json_has(term, "labelSelector"))
        warn_at(op, PATH_FIELD(path, "labelSelector"), "without one, no pod matches");
}

static void warn_about_affinity(operation *op, const field_path *path, const json_member *side) {
    const field_path *required_path = PATH_FIELD(path, REQUIRED_TERMS);
    const json *required = json_get(side->value, REQUIRED_TERMS);
    JSON_EACH_ITEM(term, json_get(required, "nodeSelectorTerms"))
        warn_about_node_term(
            op, PATH_INDEX(PATH_FIELD(required_path, "nodeSelectorTerms"), term_index), term);
    JSON_EACH_ITEM(term, required)
        warn_about_pod_term(op, PATH_INDEX(required_path, term_index), term);

    bool is_of_nodes = text_equal(side->key, "nodeAffinity");
    const char *key = is_of_nodes ? "preference" : "podAffinityTerm";
    JSON_EACH_ITEM(weighted, json_get(side->value, PREFERRED_TERMS)) {
        const field_path *own_path =
            PATH_FIELD(PATH_INDEX(PATH_FIELD(path, PREFERRED_TERMS), weighted_index), key);
        if (is_of_nodes)
            warn_about_node_term(op, own_path, json_get(weighted, key));
        else
            warn_about_pod_term(op, own_path, json_get(weighted, key));
    }
}

static void warn_about_placement(operation *op, const field_path *path, const json *spec) {
    JSON_EACH_MEMBER(label, json_get(spec, "nodeSelector"))
        warn_about_node_label(op, PATH_KEY(PATH_FIELD(path, "nodeSelector"), label->key),
                              label->key);
    JSON_EACH_MEMBER(side, json_get(spec, "affinity"))
        warn_about_affinity(op, PATH_FIELD(PATH_FIELD(path, "affinity"), side->key), side);
    JSON_EACH_ITEM(constraint, json_get(spec, "topologySpreadConstraints")) {
        const field_path *own_path =
            PATH_INDEX(PATH_FIELD(path, "topologySpreadConstraints"), constraint_index);
        warn_about_node_label(op, PATH_FIELD(own_path, "topologyKey"),
                              json_text_at(constraint, "topologyKey"));
        warn_about_pod_term(op, own_path, constraint);
    }
}

static void warn_about_repeats(operation *op, const field_path *path, const json *spec,
                               const char *list, const char *key) {
    hash_map seen = {0};
    JSON_EACH_ITEM(item, json_get(spec, list)) {
        const char *text = json_text_at(item, key);
        if (was_seen(&seen, text) || !*text)
            warn_at(op, PATH_FIELD(PATH_INDEX(PATH_FIELD(path, list), item_index), key),
                    *text ? "repeats an earlier one" : "is empty");
    }
    hash_map_free(&seen);
}

static void warn_about_volume(operation *op, const field_path *path, const json *volume) {
    JSON_EACH_MEMBER(source, volume) {
        if (text_is_one_of(source->key, TEXT_LIST("cephfs", "flocker", "gitRepo", "glusterfs",
                                                  "photonPersistentDisk", "quobyte", "rbd",
                                                  "scaleIO", "storageos")))
            warn_at(op, PATH_FIELD(path, source->key), "this type of volume no longer works");
        warn_about_repeats(op, PATH_FIELD(path, source->key), source->value, "items", "path");
    }
    JSON_EACH_ITEM(source, json_at(volume, "projected.sources")) {
        if (json_count(source) == 0)
            warn_at(op, PATH_INDEX(PATH_FIELD(path, "projected.sources"), source_index),
                    "is empty");
    }
}

static void warn_about_container(operation *op, const field_path *path, const json *container) {
    JSON_EACH_MEMBER(side, json_get(container, "resources")) {
        EACH_TEXT(name, TEXT_LIST("ephemeral-storage", "memory")) {
            const json *amount = json_get(side->value, *name);
            if (strpbrk(json_text(amount), "m.-") && quantity_of(amount).exponent < 0)
                warn_at(op, PATH_KEY(PATH_FIELD(PATH_FIELD(path, "resources"), side->key), *name),
                        "is not a whole number of bytes");
        }
    }
    hash_map names = {0};
    JSON_EACH_ITEM(variable, json_get(container, "env")) {
        const char *name = json_text_at(variable, "name");
        if (!was_seen(&names, name))
            continue;
        const char *value = json_text_at(variable, "value");
        const char *reference = arena_printf(op->arena, "$(%s)", name);
        if (!strstr(value, reference) || text_equal(value, reference))
            warn_at(op, PATH_INDEX(PATH_FIELD(path, "env"), variable_index),
                    arena_printf(op->arena, "hides previous definition of \"%s\"", name));
    }
    hash_map_free(&names);
}

/* Two definitions of one container port differ only if they have different host ports. */
static bool ports_overlap(const json *a, const json *b) {
    int64_t host_port = json_integer_at(a, "hostPort", 0);
    return host_port == 0 || !json_has(b, "hostPort") ||
           (host_port == json_integer_at(b, "hostPort", 0) &&
            (!json_has(a, "hostIP") || !json_has(b, "hostIP") ||
             text_at_is(a, "hostIP", json_text_at(b, "hostIP"))));
}

static void warn_about_ports(operation *op, const field_path *spec_path, const json *spec) {
    hash_map seen = {0}; /* names, and protocols with numbers */
    EACH_CONTAINER(container, spec) {
        JSON_EACH_ITEM(port, json_get(container, "ports")) {
            const field_path *path =
                PATH_INDEX(PATH_FIELD(CONTAINER_PATH(spec_path, container), "ports"), port_index);
            integer_text number = text_of_integer(json_integer_at(port, "containerPort", 0));
            const char *key =
                arena_join(op->arena, TEXT_LIST(number.text, "/", json_text_at(port, "protocol")));
            const json *earlier = hash_map_get(&seen, key);
            hash_map_put(&seen, key, port);
            if (earlier && ports_overlap(port, earlier))
                warn_at(op, path, "overlaps an earlier definition of the port");
            if (json_has(port, "name") && was_seen(&seen, json_text_at(port, "name")))
                warn_at(op, path, "an earlier port has the same name, and will be the one found");
            if (json_has(port, "hostIP") && !json_has(port, "hostPort"))
                warn_at(op, path, "hostIP set without hostPort");
        }
    }
    hash_map_free(&seen);
}

static void warn_about_annotations(operation *op, const field_path *path, const json *pod) {
    JSON_EACH_MEMBER(annotation, json_at(pod, "metadata.annotations")) {
        const char *key = annotation->key;
        const field_path *own_path = PATH_KEY(PATH_FIELD(path, "metadata.annotations"), key);
        if (text_is_one_of(key, TEXT_LIST("scheduler.alpha.kubernetes.io/critical-pod",
                                          "security.alpha.kubernetes.io/sysctls",
                                          "security.alpha.kubernetes.io/unsafe-sysctls")))
            warn_at(op, own_path, "has no effect");
        if ((text_equal(key, SECCOMP_ANNOTATION) &&
             !json_has(pod, "spec.securityContext.seccompProfile")) ||
            text_starts_with(key, SECCOMP_ANNOTATION_PREFIX))
            warn_at(op, own_path, "has no effect; use seccompProfile");
        if (path && text_starts_with(key, APP_ARMOR_ANNOTATION_PREFIX))
            warn_at(op, own_path, "deprecated; use appArmorProfile");
    }
}

void warn_about_pod(operation *op, const field_path *path, const json *pod) {
    const field_path *spec_path = PATH_FIELD(path, "spec");
    const json *spec = json_get(pod, "spec");
    warn_about_annotations(op, path, pod);
    warn_about_placement(op, spec_path, spec);
    warn_about_repeats(op, spec_path, spec, "hostAliases", "ip");
    warn_about_repeats(op, spec_path, spec, "imagePullSecrets", "name");
    warn_about_ports(op, spec_path, spec);
    JSON_EACH_ITEM(volume, json_get(spec, "volumes"))
        warn_about_volume(op, PATH_INDEX(PATH_FIELD(spec_path, "volumes"), volume_index), volume);
    EACH_CONTAINER(container, spec)
        warn_about_container(op, CONTAINER_PATH(spec_path, container), container);
    if (json_integer_at(spec, "terminationGracePeriodSeconds", 0) < 0)
        warn_at(op, PATH_FIELD(spec_path, "terminationGracePeriodSeconds"),
                "a negative value is taken as 1");
}
