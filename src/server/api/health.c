/* /healthz, /livez, /readyz and /version. */
#include "api/reply.h"
#include "store/embedded.h"

#include <sys/utsname.h>

/* The release of Kubernetes whose API is served. */
#define KUBERNETES_MAJOR "1"
#define KUBERNETES_MINOR "34"
#define KUBERNETES_OLDEST_MINOR "33"
#define KUBERNETES_VERSION "v" KUBERNETES_MAJOR "." KUBERNETES_MINOR ".3"

enum {
    HEALTH_PATIENCE_MS = 2000
};

typedef struct health_check {
    const char *name;
    lw_error *(*run)(const request *probe); /* NULL if answering at all is the proof */
} health_check;

/* A restart does not bring etcd back, so its absence is no matter of liveness. */
static lw_error *check_store(const request *probe) {
    const api *api = probe->api;
    embedded_status status = {0};
    lw_error_free(embedded_get_status(&status, api->registry->options.store)); /* etcd has none */
    if (status.is_stopped)
        return lw_error_new(LW_ERROR_SYSTEM, "the store takes no writes");
    if (registry_is_shared(api->registry) && text_starts_with(probe->path, "/livez"))
        return NULL;
    return cache_catch_up(api->registry->options.cache, HEALTH_PATIENCE_MS);
}

/* Probes and scripts know the store by the name etcd, whichever it is. */
static const health_check checks[] = {{"ping", NULL}, {"etcd", check_store}};

/* The cause is withheld, since anyone may ask. */
static bool passes(const health_check *check, const request *probe) {
    lw_error *err = check->run ? check->run(probe) : NULL;
    lw_error_free(err);
    return !err;
}

static lw_error *reply_all_checks(request *self, const char *probe) {
    buffer report = {0};
    bool is_healthy = true;
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        bool is_excluded = json_contains_text(json_get(self->query, "exclude"), checks[i].name);
        bool is_well = is_excluded || passes(&checks[i], self);
        buffer_printf(&report, "[%c]%s %s\n", is_well ? '+' : '-', checks[i].name,
                      is_excluded ? "excluded: ok"
                      : is_well   ? "ok"
                                  : "failed: reason withheld");
        is_healthy &= is_well;
    }
    buffer_printf(&report, "%s check %s\n", probe, is_healthy ? "passed" : "failed");

    bool is_brief = is_healthy && !request_parameter(self, "verbose");
    reply_text(self, is_healthy ? HTTP_OK : HTTP_INTERNAL_ERROR,
               is_brief ? "ok" : buffer_text(&report));
    buffer_free(&report);
    return NULL;
}

lw_error *serve_health(request *self) {
    const char *slash = strchr(self->path + 1, '/');
    if (!slash)
        return reply_all_checks(self, self->path + 1);
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        if (text_equal(slash + 1, checks[i].name))
            return passes(&checks[i], self) ? reply_text(self, HTTP_OK, "ok")
                                            : reply_text(self, HTTP_INTERNAL_ERROR, "failed\n");
    }
    return reply_no_such_page(self);
}

/* As Go names it. */
static const char *platform(arena *arena) {
    struct utsname system = {0};
    uname(&system);
    const char *machine = text_equal(system.machine, "x86_64")    ? "amd64"
                          : text_equal(system.machine, "aarch64") ? "arm64"
                                                                  : system.machine;
    return arena_printf(arena, "linux/%s", machine);
}

lw_error *serve_version(request *self) {
    if (!text_is_one_of(self->path, TEXT_LIST("/version", "/version/")))
        return status_no_such_path();
    if (!text_equal(self->method, "GET"))
        return status_method_not_allowed();

    /* Clients refuse an answer that lacks a member, so those about Go and git are there, empty. */
    self->representation.is_pretty = true;
    return reply_tree(
        self, HTTP_OK,
        json_build(self->arena,
                   "{major: %s, minor: %s, emulationMajor: %s, emulationMinor: %s, "
                   "minCompatibilityMajor: %s,"
                   " minCompatibilityMinor: %s, gitVersion: %s, platform: %s, compiler: 'cc',"
                   " gitCommit: '', gitTreeState: '', buildDate: '', goVersion: ''}",
                   KUBERNETES_MAJOR, KUBERNETES_MINOR, KUBERNETES_MAJOR, KUBERNETES_MINOR,
                   KUBERNETES_MAJOR, KUBERNETES_OLDEST_MINOR,
                   KUBERNETES_VERSION "+listwatch." LISTWATCH_VERSION, platform(self->arena)));
}
