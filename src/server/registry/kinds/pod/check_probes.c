/* Probes and life-cycle hooks. */
#include "registry/kinds/pod/check.h"

static void check_port(causes *found, const field_path *path, const json *action) {
    check_range(found, path, action, "port", 1, HIGHEST_PORT);
    check_member_name(found, path, action, "port", name_check_port);
}

static const char *name_check_header(const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-";
    return *name && !name[strspn(name, allowed)] ? NULL : "must be letters, digits and '-'";
}

static void check_handler(causes *found, const field_path *handler_path, const json *handler,
                          const json *spec) {
    const char *type = check_one_of(found, handler_path, handler,
                                    TEXT_LIST("exec", "httpGet", "tcpSocket", "grpc", "sleep"));
    if (!type) {
        cause_required(found, handler_path, "must specify a handler type");
        return;
    }
    const field_path *path = PATH_FIELD(handler_path, type);
    const json *action = json_get(handler, type);
    if (text_equal(type, "exec")) {
        check_required(found, path, action, "command");
    } else if (text_equal(type, "sleep")) {
        int64_t seconds = json_integer_at(action, "seconds", 0);
        if (seconds < 0 || seconds > json_integer_at(spec, "terminationGracePeriodSeconds", 0))
            refuse_member(found, handler_path, handler, type,
                          "must be between 0 and terminationGracePeriodSeconds");
    } else {
        check_port(found, path, action);
        check_choice(found, path, action, "scheme", TEXT_LIST("HTTP", "HTTPS"));
        JSON_EACH_ITEM(header, json_get(action, "httpHeaders"))
            check_name(found, PATH_FIELD(path, "httpHeaders"), json_text_at(header, "name"),
                       name_check_header);
    }
}

void check_probes(causes *found, const field_path *path, const json *container, const json *spec) {
    JSON_EACH_MEMBER(hook, json_get(container, "lifecycle"))
        check_handler(found, PATH_FIELD(PATH_FIELD(path, "lifecycle"), hook->key), hook->value,
                      spec);

    EACH_TEXT(name, TEXT_LIST("livenessProbe", "readinessProbe", "startupProbe")) {
        const field_path *probe_path = PATH_FIELD(path, *name);
        const json *probe = json_get(container, *name);
        if (!probe)
            continue;
        check_handler(found, probe_path, probe, spec);
        JSON_EACH_MEMBER(member, probe) { /* every number is a time or a count */
            if (json_is(member->value, JSON_INTEGER) && member->value->integer < 0)
                check_not_negative(found, probe_path, probe, member->key);
        }
        const json *grace = json_get(probe, "terminationGracePeriodSeconds");
        bool kills = !text_equal(*name, "readinessProbe");
        if (grace && (!kills || grace->integer == 0))
            refuse_member(found, probe_path, probe, "terminationGracePeriodSeconds",
                          kills ? "must be greater than 0" : "must not be set for readinessProbes");
        if (kills && json_integer_at(probe, "successThreshold", 1) != 1)
            refuse_member(found, probe_path, probe, "successThreshold", "must be 1");
    }
}
