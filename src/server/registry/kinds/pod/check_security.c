/* Security contexts, host namespaces, and what an operating system rules out. */
#include "registry/kinds/pod/check.h"

#define NOT_FOR_WINDOWS "cannot be set for a windows pod"

static void check_profile(causes *found, const field_path *path, const json *profile) {
    check_required_choice(found, path, profile, "type",
                          TEXT_LIST("Localhost", "RuntimeDefault", "Unconfined"));
    if (text_at_is(profile, "type", "Localhost") && !json_has(profile, "localhostProfile"))
        cause_required(found, PATH_FIELD(path, "localhostProfile"), "when the type is Localhost");
    if (text_is_one_of(json_text_at(profile, "type"), TEXT_LIST("RuntimeDefault", "Unconfined")) &&
        json_has(profile, "localhostProfile"))
        refuse_member(found, path, profile, "localhostProfile", "needs the type Localhost");
}

static void check_seccomp_profile(causes *found, const field_path *path, const json *profile) {
    check_profile(found, path, profile);
    check_member_name(found, path, profile, "localhostProfile", name_check_relative_path);
}

static void check_app_armor_profile(causes *found, const field_path *path, const json *profile) {
    check_profile(found, path, profile);
    if (text_at_is(profile, "type", "Localhost") && json_has(profile, "localhostProfile"))
        check_required_name(found, path, profile, "localhostProfile", name_check_trimmed);
}

/* What the contexts of pods and containers have in common. */
static void check_context(causes *found, const field_path *path, const json *context) {
    check_range(found, path, context, "runAsUser", 0, INT32_MAX);
    check_range(found, path, context, "runAsGroup", 0, INT32_MAX);
    check_member(found, path, context, "seccompProfile", check_seccomp_profile);
    check_member(found, path, context, "appArmorProfile", check_app_armor_profile);
}

static bool is_false(const json *object, const char *key) {
    return json_has(object, key) && !json_true_at(object, key);
}

static void check_container_context(causes *found, const field_path *path, const json *context,
                                    const json *spec) {
    check_context(found, path, context);
    check_choice(found, path, context, "procMount", TEXT_LIST("Default", "Unmasked"));
    if (text_at_is(context, "procMount", "Unmasked") && !is_false(spec, "hostUsers"))
        refuse_member(found, path, context, "procMount", "`hostUsers` must be false to use it");
    if (is_false(context, "allowPrivilegeEscalation") &&
        (json_true_at(context, "privileged") ||
         json_contains_text(json_at(context, "capabilities.add"), "CAP_SYS_ADMIN")))
        cause_invalid(found, path, context,
                      "a container that is privileged or has CAP_SYS_ADMIN cannot set "
                      "`allowPrivilegeEscalation` to false");
}

static const char *name_check_sysctl(const char *name) {
    static const char *const problem = "must be lower-case words, joined by '.' or '/'";
    if (strlen(name) > DNS_SUBDOMAIN_MAX_LENGTH)
        return "must be at most 253 characters";
    for (;; name++) {
        size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");
        if (length == 0 || strchr("-_", name[0]) || strchr("-_", name[length - 1]))
            return problem;
        name += length;
        if (*name != '.' && *name != '/')
            return *name ? problem : NULL;
    }
}

static bool is_host_sysctl(const char *name, const json *spec) {
    if (text_starts_with(name, "net.") || text_starts_with(name, "net/"))
        return json_true_at(spec, "hostNetwork");
    return json_true_at(spec, "hostIPC") &&
           (text_equal(name, "kernel.sem") || text_starts_with(name, "kernel.shm") ||
            text_starts_with(name, "kernel.msg") || text_starts_with(name, "fs.mqueue."));
}

static void check_sysctls(causes *found, const field_path *list_path, const json *spec) {
    hash_map names = {0};
    JSON_EACH_ITEM(sysctl, json_at(spec, "securityContext.sysctls")) {
        const field_path *path = PATH_INDEX(list_path, sysctl_index);
        const char *name = json_text_at(sysctl, "name");
        check_required_name(found, path, sysctl, "name", name_check_sysctl);
        if (*name && was_seen(&names, name))
            cause_duplicate(found, PATH_FIELD(path, "name"), json_get(sysctl, "name"));
        if (is_host_sysctl(name, spec))
            refuse_member(found, path, sysctl, "name", "would change the host's own namespace");
    }
    hash_map_free(&names);
}

static void check_group(causes *found, const field_path *path, const json *group) {
    if (group->integer < 0 || group->integer > INT32_MAX)
        cause_invalid(found, path, group, "must be between 0 and %d, inclusive", INT32_MAX);
}

static void check_pod_context(causes *found, const field_path *path, const json *spec) {
    const json *context = json_get(spec, "securityContext");
    check_context(found, path, context);
    check_member(found, path, context, "fsGroup", check_group);
    check_items(found, path, context, "supplementalGroups", check_group);
    check_choice(found, path, context, "fsGroupChangePolicy",
                 TEXT_LIST("Always", "OnRootMismatch"));
    check_choice(found, path, context, "supplementalGroupsPolicy", TEXT_LIST("Merge", "Strict"));
    check_choice(found, path, context, "seLinuxChangePolicy", TEXT_LIST("Recursive"));
    check_sysctls(found, PATH_FIELD(path, "sysctls"), spec);
    if (json_true_at(spec, "hostPID") && json_true_at(spec, "shareProcessNamespace"))
        refuse_member(found, path, spec, "shareProcessNamespace", "may not be set with hostPID");
}

static void check_user_namespace(causes *found, const field_path *path, const json *spec) {
    static const char why[] = "when `hostUsers` is false";
    forbid_members(found, path, spec, TEXT_LIST("hostNetwork"), why);
    if (json_true_at(spec, "hostPID"))
        cause_forbidden(found, PATH_FIELD(path, "HostPID"), why);
    if (json_true_at(spec, "hostIPC"))
        cause_forbidden(found, PATH_FIELD(path, "HostIPC"), why);
    EACH_CONTAINER(container, spec)
        forbid_members(found, CONTAINER_PATH(path, container), container,
                       TEXT_LIST("volumeDevices"), why);
}

static void forbid_in_contexts(causes *found, const field_path *path, const json *spec,
                               const char *const *keys, const char *why) {
    forbid_members(found, PATH_FIELD(path, "securityContext"), json_get(spec, "securityContext"),
                   keys, why);
    EACH_CONTAINER(container, spec)
        forbid_members(found, PATH_FIELD(CONTAINER_PATH(path, container), "securityContext"),
                       json_get(container, "securityContext"), keys, why);
}

static void check_system(causes *found, const field_path *path, const json *spec) {
    const json *system = json_get(spec, "os");
    if (text_at_is(system, "name", "linux")) {
        forbid_in_contexts(found, path, spec, TEXT_LIST("windowsOptions"),
                           "cannot be set for a linux pod");
    } else if (text_at_is(system, "name", "windows")) {
        forbid_members(
            found, path, spec,
            TEXT_LIST("hostIPC", "hostPID", "hostUsers", "resources", "shareProcessNamespace"),
            NOT_FOR_WINDOWS);
        forbid_in_contexts(found, path, spec,
                           TEXT_LIST("allowPrivilegeEscalation", "appArmorProfile", "capabilities",
                                     "fsGroup", "fsGroupChangePolicy", "privileged", "procMount",
                                     "readOnlyRootFilesystem", "runAsGroup", "runAsUser",
                                     "seLinuxChangePolicy", "seLinuxOptions", "seccompProfile",
                                     "supplementalGroups", "supplementalGroupsPolicy", "sysctls"),
                           NOT_FOR_WINDOWS);
    } else if (check_required(found, PATH_FIELD(path, "os"), system, "name")) {
        cause_unsupported(found, PATH_FIELD(path, "os"), json_get(system, "name"),
                          TEXT_LIST("linux", "windows"));
    }
}

void check_security(causes *found, const field_path *path, const json *spec) {
    check_pod_context(found, PATH_FIELD(path, "securityContext"), spec);
    EACH_CONTAINER(container, spec) {
        const json *context = json_get(container, "securityContext");
        if (context)
            check_container_context(found,
                                    PATH_FIELD(CONTAINER_PATH(path, container), "securityContext"),
                                    context, spec);
    }
    if (is_false(spec, "hostUsers"))
        check_user_namespace(found, path, spec);
    if (json_has(spec, "os"))
        check_system(found, path, spec);
}
